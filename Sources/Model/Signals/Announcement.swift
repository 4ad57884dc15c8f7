import JSON
import Text

/// A backend's own event to the apps of a room, on `<root>/<room>/event/<name>`.
package struct Announcement: Equatable, Sendable {
    package let name: String
    package let data: JSONValue

    /// A payload that is no JSON is text, unless it opens as an object does.
    package init(name: String, payload: Bytes, limits: AppLimits) throws(Refusal) {
        guard (1...64).contains(name.utf8.count),
            name.utf8.allSatisfy({ $0.isLetter || $0.isDigit || "-_.:".utf8.contains($0) })
        else { throw Refusal("an event's name is 1 to 64 letters, digits or any of - _ . :") }
        try limits.check(size: payload.count)
        guard let text = Bytes(payload.withoutByteOrderMark).text else { throw Refusal("the payload is not UTF-8") }
        self.name = name
        do { data = try JSONValue(parsing: text.isEmpty ? "{}" : text, maxDepth: limits.jsonDepth) } catch {
            guard !text.trimmed.begins(with: "{") else { throw Refusal(error.description) }
            data = .string(text)
        }
    }

    /// For a protocol whose data is always text.
    package var text: String { data.string ?? data.text }
}

extension Refusal {
    /// For an announcement that a door's apps would mistake, or could send themselves.
    package static func takenName(_ name: String, by door: String) -> Refusal {
        Refusal("the name '\(name)' has another meaning on \(door). Choose another")
    }
}
