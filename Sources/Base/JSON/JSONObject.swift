import Text

/// Fields in the order they were written. Of a repeated key the last counts, as in JavaScript.
package struct JSONObject: Equatable, Sendable {
    package struct Field: Equatable, Sendable {
        package let key: String
        package var value: JSONValue

        package init(_ key: String, _ value: JSONValue) {
            self.key = key
            self.value = value
        }
    }

    package var fields: [Field]

    package init(fields: [Field] = []) { self.fields = fields }

    package var isEmpty: Bool { fields.isEmpty }

    /// A linear search: build a large object from `fields` instead.
    package subscript(key: String) -> JSONValue? {
        get { fields.last { $0.key.isExactly(key) }?.value }
        set {
            let place = fields.firstIndex { $0.key.isExactly(key) } ?? fields.count
            fields.removeAll { $0.key.isExactly(key) }
            if let newValue { fields.insert(Field(key, newValue), at: place) }
        }
    }
}

extension JSONObject: ExpressibleByDictionaryLiteral {
    /// A nil value leaves its key out.
    package init(dictionaryLiteral pairs: (String, (any JSONRepresentable)?)...) {
        fields = pairs.compactMap { key, value in value.map { Field(key, $0.json) } }
    }
}
