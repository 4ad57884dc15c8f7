import Time

/// What may stand as a value in a `JSONObject` literal.
package protocol JSONRepresentable {
    var json: JSONValue { get }
}

extension JSONValue: JSONRepresentable { package var json: JSONValue { self } }
extension JSONObject: JSONRepresentable { package var json: JSONValue { .object(self) } }
extension JSONNumber: JSONRepresentable { package var json: JSONValue { .number(self) } }
extension String: JSONRepresentable { package var json: JSONValue { .string(self) } }
extension Bool: JSONRepresentable { package var json: JSONValue { .bool(self) } }
extension Int: JSONRepresentable { package var json: JSONValue { .number(JSONNumber(self)) } }
extension Double: JSONRepresentable { package var json: JSONValue { JSONNumber(self)?.json ?? .null } }
extension Timestamp: JSONRepresentable { package var json: JSONValue { .string(description) } }

extension Array: JSONRepresentable where Element: JSONRepresentable {
    package var json: JSONValue { .array(map(\.json)) }
}
