import Text

/// A JSON document that keeps the order of keys and the digits of numbers.
package enum JSONValue: Equatable, Sendable {
    case null
    case bool(Bool)
    case number(JSONNumber)
    case string(String)
    case array([JSONValue])
    case object(JSONObject)

    package var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
    package var number: JSONNumber? { if case .number(let value) = self { value } else { nil } }
    package var string: String? { if case .string(let value) = self { value } else { nil } }
    package var array: [JSONValue]? { if case .array(let value) = self { value } else { nil } }
    package var object: JSONObject? { if case .object(let value) = self { value } else { nil } }

    /// A string, or the digits of a number: identifiers arrive as either.
    package var identifier: String? { string ?? number?.digits }

    package subscript(key: String) -> JSONValue? { object?[key] }

    /// About the memory that it takes beyond its own slot.
    package var footprint: Int {
        let arrayHeader = 32
        return switch self {
        case .null, .bool: 0
        case .number(let number): number.digits.utf8.count
        case .string(let text): text.utf8.count
        case .array(let items):
            items.reduce(arrayHeader + items.capacity * MemoryLayout<Self>.stride) { $0 + $1.footprint }
        case .object(let object):
            object.fields.reduce(arrayHeader + object.fields.capacity * MemoryLayout<JSONObject.Field>.stride) {
                $0 + $1.key.utf8.count + $1.value.footprint
            }
        }
    }
}

/// A number as it was written, so that no digit is gained or lost on the way through.
package struct JSONNumber: Hashable, Sendable, CustomStringConvertible {
    package let digits: String

    init(validDigits: String) { digits = validDigits }

    /// Nil unless `digits` is a number in JSON's grammar.
    package init?(digits: String) {
        guard let number = try? JSONValue(parsing: digits).number, number.digits == digits else { return nil }
        self = number
    }

    package init(_ value: Int) { digits = String(value) }

    package init?(_ value: Double) {
        guard value.isFinite else { return nil }
        digits = Int(exactly: value).map(String.init) ?? String(value)
    }

    /// Infinite when the digits are beyond a double's range.
    package var value: Double { shortValue ?? Double(digits) ?? .nan }
    package var integer: Int? { Int(digits) }
    package var isNegative: Bool { digits.utf8.first == UInt8(ascii: "-") && value < 0 }
    package var description: String { digits }

    /// Up to 15 digits and their power of ten are both exact, so one division rounds as `strtod` would, and far sooner.
    private var shortValue: Double? {
        var digits = digits
        return digits.withUTF8 { bytes in
            guard bytes.count <= 15 else { return nil }
            var whole = 0
            var divisor = 1
            var isFraction = false
            for byte in bytes where byte != "-" {
                if byte == "." {
                    isFraction = true
                    continue
                }
                guard byte.isDigit else { return nil }
                whole = whole * 10 + Int(byte - 0x30)
                if isFraction { divisor *= 10 }
            }
            return (bytes.first == UInt8(ascii: "-") ? -Double(whole) : Double(whole)) / Double(divisor)
        }
    }
}
