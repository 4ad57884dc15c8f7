import Text

/// How the value of a key is read.
package struct ValueType<Value> {
    let shape: KnownKey.Shape
    /// Completes "Give …".
    let expected: String
    /// Nil when the value is `${VAR:-}` and the variable is unset, which counts as leaving the key out.
    let read: (YAMLNode, Reading) throws(Complaint) -> Value?

    /// A single value, with its variables expanded. If `parse` gives nil, the complaint quotes the value as written.
    package static func scalar(
        _ shape: KnownKey.Shape, _ expected: String, _ parse: @escaping (String) throws(Complaint) -> Value?
    ) -> Self {
        Self(shape: shape, expected: expected) { node, reading throws(Complaint) in
            guard let written = node.scalar else {
                throw Complaint("is not a single value", "Give \(expected), in quotes if it starts with { or [.")
            }
            guard !written.isEmpty else { throw Complaint("is empty", "Give \(expected).") }
            let text = try reading.expand(written)
            guard !text.isEmpty else { return nil }
            guard !text.utf8.contains(0) else { throw Complaint("holds a NUL character", "Remove it.") }
            guard let value = try parse(text) else {
                let visible = written.excerpt.percentEncoded { $0.properties.generalCategory == .control }
                throw Complaint("cannot be '\(visible)'", "Give \(expected).")
            }
            return value
        }
    }

    package func map<Other>(_ transform: @escaping (Value) throws(Complaint) -> Other) -> ValueType<Other> {
        ValueType<Other>(shape: shape, expected: expected) { node, reading throws(Complaint) in
            try read(node, reading).map(transform)
        }
    }

    /// A mapping whose keys are the writer's own.
    package static func table<Key, Item>(key: ValueType<Key>, value: ValueType<Item>) -> Self
    where Value == [(Key, Item)] {
        Self(shape: .table(value.shape), expected: "a mapping") { node, reading throws(Complaint) in
            guard let entries = node.entries else { throw Complaint("is not a mapping", "Write it as { key: value }.") }
            return try entries.map { entry throws(Complaint) -> (Key, Item)? in
                guard let key = try key.read(YAMLNode(content: .scalar(entry.key), line: entry.line), reading),
                    let item = try value.read(entry.value, reading)
                else { return nil }
                return (key, item)
            }.compactMap { $0 }
        }
    }

    package static func list<Item>(of item: ValueType<Item>) -> Self where Value == [Item] {
        Self(shape: .list(item.shape), expected: "a list, each item \(item.expected)") {
            node, reading throws(Complaint) in
            try (node.items ?? [node]).map { node throws(Complaint) in try item.read(node, reading) }.compactMap { $0 }
        }
    }
}

extension ValueType where Value == String {
    package static var text: Self { .scalar(.text, "text") { $0 } }
}

extension ValueType where Value == Bool {
    package static var boolean: Self { .scalar(.boolean, "true or false") { Bool(word: $0) } }
}

extension ValueType where Value: RawRepresentable<String> & CaseIterable {
    package static var choice: Self { choice(among: Array(Value.allCases)) }

    package static func choice(among choices: [Value]) -> Self {
        let words = choices.map(\.rawValue)
        return .scalar(.choice(words), "one of " + words.joined(separator: ", ")) {
            text in choices.first { $0.rawValue == text.trimmed.lowercased() }
        }
    }
}

extension Bool {
    package init?(word: String) {
        switch word.trimmed.lowercased() {
        case "true", "yes", "on": self = true
        case "false", "no", "off": self = false
        default: return nil
        }
    }
}
