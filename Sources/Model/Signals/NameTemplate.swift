import Text

/// A name with placeholders, such as the channel `likes-{room}` or the topic `map/{room}/{user}`.
package struct NameTemplate: Equatable, Sendable, CustomStringConvertible {
    package enum Placeholder: String, CaseIterable, Sendable {
        case room, user, signal
        /// These two are for inputs alone.
        case device, field
        /// For outputs alone.
        case zone
    }

    package let description: String
    /// In the order in which they stand.
    package let placeholders: [Placeholder]
    /// What stands before each placeholder, and after the last.
    package let texts: [String]

    package init(_ text: String) { self.init(text, among: [.room, .user, .signal]) }

    /// A brace that opens no placeholder is plain text.
    package init(_ text: String, among allowed: [Placeholder]) {
        let pieces = text.fields(separatedBy: "{")
        var texts = [pieces[0]]
        var placeholders: [Placeholder] = []
        for piece in pieces.dropFirst() {
            if let (name, rest) = piece.cut(at: "}"), let placeholder = allowed.first(where: { $0.rawValue == name }) {
                placeholders.append(placeholder)
                texts.append(rest)
            } else {
                texts[texts.count - 1] += "{" + piece
            }
        }
        description = text
        self.placeholders = placeholders
        self.texts = texts
    }

    package var prefix: String { texts[0] }
    package var suffix: String { texts[texts.count - 1] }
    package var hasStrayBraces: Bool { texts.contains { $0.contains(byte: "{") || $0.contains(byte: "}") } }

    package func mentions(_ placeholder: Placeholder) -> Bool { placeholders.contains(placeholder) }

    /// A placeholder with no value stays as it is written. A value is never searched for further placeholders.
    package func filled(room: RoomName? = nil, user: String? = nil, signal: Signal.Kind? = nil) -> String {
        filled { placeholder in
            switch placeholder {
            case .room: room?.text
            case .user: user
            case .signal: signal?.rawValue
            case .device, .field, .zone: nil
            }
        }
    }

    package func filled(with value: (Placeholder) -> String?) -> String {
        var name = prefix
        for (index, placeholder) in placeholders.enumerated() {
            name += value(placeholder) ?? "{\(placeholder)}"
            name += texts[index + 1]
        }
        return name
    }

    /// What stands for the template's one placeholder in a name. Nil if the name does not fit.
    package func value(in name: String) -> String? {
        placeholders.count == 1 ? name.removing(prefix: prefix)?.removing(suffix: suffix) : nil
    }

    package func room(in name: String) -> RoomName? { value(in: name).flatMap(RoomName.init) }
}
