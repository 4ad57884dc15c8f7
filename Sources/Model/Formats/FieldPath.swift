import JSON
import Text

/// A place in a JSON document, such as `position.latitude`, `events[-1].name`, `io[id=66].value` or `["a.b"]`. `$` is
/// the whole of it.
package struct FieldPath: Equatable, Sendable, CustomStringConvertible {
    private enum Step: Equatable {
        /// Of an object, or as a number of an array. A negative one counts from the end.
        case key(String)
        /// The first item of an array that has this value under this key.
        case item(key: String, value: String)
    }

    package let description: String
    private let steps: [Step]

    /// Nil for what could match nothing, such as another language's wildcards, slices and filters.
    package init?(_ text: String) {
        description = text
        var rest = Bytes(text == "$" ? "" : text.removing(prefix: "$.") ?? text)[...]
        if rest.starts(with: "$[".utf8) || rest.first == UInt8(ascii: ".") && !text.begins(with: "$.") {
            rest.removeFirst()
        }
        var steps: [Step] = []
        while !rest.isEmpty {
            guard let step = rest.first == UInt8(ascii: "[") ? Self.bracket(&rest) : Self.name(&rest) else {
                return nil
            }
            steps.append(step)
            guard let next = rest.first, next != "[" else { continue }
            guard rest.removeFirst() == ".", !rest.isEmpty else { return nil }
        }
        guard !steps.isEmpty || text == "$" else { return nil }
        self.steps = steps
    }

    /// Nil where there is nothing, or null.
    package func value(in document: JSONValue) -> JSONValue? {
        Self.follow(steps[...], from: document).flatMap { $0 == .null ? nil : $0 }
    }

    /// Whether it begins in a field of this name.
    package func starts(at field: String) -> Bool {
        value(in: .object([field: true])) != nil || steps.first == .key(field)
    }

    /// Whether it is written for a document that is an array.
    package var startsWithIndex: Bool {
        if case .key(let key) = steps.first { Int(key) != nil } else { !steps.isEmpty }
    }

    private static func follow(_ steps: ArraySlice<Step>, from value: JSONValue) -> JSONValue? {
        switch steps.first {
        case nil: return value
        case .item(let key, let wanted):
            let item = value.array?.first { $0[key].map { Mapping.matches(wanted, $0) } == true }
            return item.flatMap { follow(steps.dropFirst(), from: $0) }
        case .key(let key):
            guard let items = value.array else { return follow(steps, under: key, in: value) }
            guard let number = Int(key), case let index = number < 0 ? items.count + number : number,
                items.indices.contains(index)
            else { return nil }
            return follow(steps.dropFirst(), from: items[index])
        }
    }

    /// A key may itself hold the dots that part the next steps.
    private static func follow(_ steps: ArraySlice<Step>, under key: String, in object: JSONValue) -> JSONValue? {
        let rest = steps.dropFirst()
        if let found = object[key].flatMap({ follow(rest, from: $0) }) { return found }
        guard case .key(let next) = rest.first else { return nil }
        return follow(rest, under: key + "." + next, in: object)
    }

    private static func name(_ rest: inout ArraySlice<UInt8>) -> Step? {
        let bytes = rest.prefix { $0 != "." && $0 != "[" && $0 != "]" }
        rest = rest.dropFirst(bytes.count)
        let name = String(decoding: bytes, as: UTF8.self)
        return name.isEmpty || name == "*" ? nil : .key(name)
    }

    private static func bracket(_ rest: inout ArraySlice<UInt8>) -> Step? {
        rest.removeFirst()
        if let quote = rest.first, quote == "\"" || quote == "'" {
            let key = rest.dropFirst().prefix { $0 != quote }
            rest = rest.dropFirst(key.count + 2)
            return rest.popFirst() == UInt8(ascii: "]") ? .key(String(decoding: key, as: UTF8.self)) : nil
        }
        let bytes = rest.prefix { $0 != "]" }
        rest = rest.dropFirst(bytes.count)
        guard rest.popFirst() != nil else { return nil }
        let text = String(decoding: bytes, as: UTF8.self)
        let (key, value) = text.cut(at: "=").map { ($0.trimmed, Optional($1.trimmed)) } ?? (text.trimmed, nil)
        guard !key.isEmpty, !key.utf8.contains(where: "[*?:,@!<>".utf8.contains) else { return nil }
        guard let value else { return .key(key) }
        return value.isEmpty || value.begins(with: "=") ? nil : .item(key: key.unquoted, value: value.unquoted)
    }
}
