import Config
import Formats
import JSON
import Text

/// An output's `payload`, such as `{"brightness":{likes}}`. Each value is escaped for where it stands, so that no
/// user's text can change the shape of the whole.
package struct PayloadTemplate: Equatable, Sendable {
    package enum Content: String, CaseIterable, Sendable { case json, text }

    private struct Placeholder: Equatable {
        /// Without its braces.
        let text: String
        let path: FieldPath
        /// The first step of its path.
        let field: String
        /// A number outside it is written as its nearer end.
        var bounds: ClosedRange<Double>?
        var isQuoted = false

        /// An emoji that nobody has sent has a count all the same.
        var isCount: Bool { text.begins(with: "reactions.") || text.begins(with: "totals.reactions.") }

        func bounding(_ value: JSONValue?) -> JSONValue? {
            guard let bounds, let number = value?.number?.value, !bounds.contains(number) else { return value }
            return min(max(number, bounds.lowerBound), bounds.upperBound).json
        }
    }

    private enum Piece: Equatable {
        case literal(Bytes)
        case placeholder(Placeholder)
    }

    package let content: Content
    let text: String
    private let pieces: [Piece]

    /// Unless `content` says, it is JSON if it begins as an object, an array or a string does.
    package init(_ text: String, content: Content? = nil) throws(Complaint) {
        self.text = text
        // YAML's `|` and `>` leave a line end, which nobody means.
        let bytes = Bytes(text.removing(suffix: "\n") ?? text)
        pieces = try Self.pieces(of: bytes)
        var start: UInt8?
        if case .literal(let head) = pieces.first { start = head.first { !$0.isSpace } }
        self.content = content ?? (start.map("{[\"".utf8.contains) == true ? .json : .text)
        if self.content == .json { try checkJSON(written: bytes) }
    }

    /// The first step of each placeholder's path.
    package var fields: [String] {
        pieces.compactMap { if case .placeholder(let placeholder) = $0 { placeholder.field } else { nil } }
    }

    package func filled(from values: JSONObject) -> Bytes {
        var payload = Bytes()
        for piece in pieces {
            switch piece {
            case .literal(let bytes): payload += bytes
            case .placeholder(let placeholder):
                let value = placeholder.path.value(in: values.json) ?? (placeholder.isCount ? 0.json : nil)
                payload += written(placeholder.bounding(value), isQuoted: placeholder.isQuoted)
            }
        }
        return payload
    }

    private func written(_ value: JSONValue?, isQuoted: Bool) -> Bytes {
        if content == .json && !isQuoted { return (value ?? .null).encoded() }
        let text = value?.plainText ?? ""
        if isQuoted { return Bytes(text.json.encoded().dropFirst().dropLast()) }
        // Otherwise a user could start a line of their own.
        let breaks: [Unicode.GeneralCategory] = [.control, .lineSeparator, .paragraphSeparator]
        let scalars = text.unicodeScalars.map { breaks.contains($0.properties.generalCategory) ? " " : $0 }
        return Bytes(String(String.UnicodeScalarView(scalars)))
    }

    // MARK: Reading

    private static func pieces(of bytes: Bytes) throws(Complaint) -> [Piece] {
        var pieces: [Piece] = []
        var literal = Bytes()
        var isQuoted = false
        var isEscaped = false
        var rest = bytes[...]
        while let byte = rest.popFirst() {
            guard byte == "{", var placeholder = try takePlaceholder(from: &rest) else {
                literal.append(byte)
                if byte == "\"" && !isEscaped { isQuoted.toggle() }
                isEscaped = isQuoted && byte == "\\" && !isEscaped
                continue
            }
            guard !isEscaped else {
                throw Complaint("has a backslash before {\(placeholder.text.excerpt)}", "Remove it, or double it.")
            }
            guard literal.last != UInt8(ascii: "{") || rest.first != UInt8(ascii: "}") else {
                throw Complaint("has two braces around \(placeholder.text.excerpt)", "A placeholder has one pair.")
            }
            placeholder.isQuoted = isQuoted
            pieces += [.literal(literal), .placeholder(placeholder)]
            literal = []
        }
        return pieces + [.literal(literal)]
    }

    /// From after a brace. Nil if that brace is only itself.
    private static func takePlaceholder(from rest: inout ArraySlice<UInt8>) throws(Complaint) -> Placeholder? {
        let inside = rest.prefix { !"{}\"".utf8.contains($0) }
        let name = inside.prefix { $0.isLetter || $0.isDigit || $0 == "_" }
        guard inside.first(where: { !$0.isSpace })?.isLetter == true else { return nil }
        let text = String(decoding: inside, as: UTF8.self)
        let field = String(decoding: name, as: UTF8.self)
        guard rest.dropFirst(inside.count).first == UInt8(ascii: "}") else {
            // Such as a key that lacks its quotes.
            guard !name.isEmpty, !inside.contains(UInt8(ascii: ":")) else { return nil }
            throw Complaint("does not close {\(text.excerpt)", "Put a } after it.")
        }
        let (path, bounds) = try splitBounds(from: text)
        try check(path)
        guard let parsed = FieldPath(path) else {
            throw Complaint("holds {\(text.excerpt)}, which is no path", "Write one such as {data.battery}.")
        }
        rest = rest.dropFirst(inside.count + 1)
        return Placeholder(text: text, path: parsed, field: field, bounds: bounds)
    }

    /// As in `{likes:0..254}`. A colon that no two numbers follow is part of a key.
    private static func splitBounds(from text: String) throws(Complaint) -> (path: String, bounds: ClosedRange<Double>?)
    {
        guard let tail = text.fields(separatedBy: ":").dropFirst().last, let path = text.removing(suffix: ":" + tail),
            case let ends = tail.split(separator: "..").map({ JSONNumber(digits: String($0).trimmed)?.value }),
            ends.count == 2,
            let low = ends[0], let high = ends[1]
        else { return (text, nil) }
        guard low <= high, low.isFinite, high.isFinite else {
            throw Complaint("holds {\(text.excerpt)}, which no number fits", "Put the lower bound first.")
        }
        return (path, low...high)
    }

    private static func check(_ text: String) throws(Complaint) {
        // These hold whatever their senders put there.
        let openEnded = ["data", "info", "reactions", "totals.reactions"]
        let known = Set(OutputEvent.Kind.allCases.flatMap(\.fields) + ["totals.likes"] + openEnded)
        guard !known.contains(text),
            !openEnded.contains(where: { text.begins(with: $0 + ".") || text.begins(with: $0 + "[") })
        else { return }
        throw Complaint(
            "holds the unknown placeholder {\(text.excerpt)}",
            Spelling.advice(for: text, among: known.sorted(), called: "placeholders"))
    }

    /// Where `null` can stand so can any value, and where `x` can stand in a string so can any escaped text. Each is
    /// made as long as its placeholder, so that an error's offset is one in the template.
    private func checkJSON(written: Bytes) throws(Complaint) {
        let sample = pieces.flatMap { piece -> Bytes in
            switch piece {
            case .literal(let bytes): return bytes
            case .placeholder(let placeholder):
                let start = Bytes(placeholder.isQuoted ? "x" : "null")
                return start + Bytes(repeating: 0x20, count: placeholder.text.utf8.count + 2 - start.count)
            }
        }
        do { _ = try JSONValue(parsing: sample) } catch {
            var cause = error.description
            if case .malformed(let expected, let offset) = error {
                let rest = String(decoding: written.dropFirst(offset), as: UTF8.self).excerpt
                let shown = rest.percentEncoded { $0.properties.generalCategory == .control }
                cause = "expected \(expected) " + (rest.isEmpty ? "at its end" : "at '\(shown)'")
            }
            throw Complaint(
                "cannot give valid JSON: \(cause)",
                "A placeholder stands for a whole value, or within a string. For plain text, add 'content: text'.")
        }
    }
}
