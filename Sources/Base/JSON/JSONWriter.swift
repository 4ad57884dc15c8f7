import Text

extension JSONValue {
    /// Compact JSON. With `asciiOnly`, every other character is written as a `\u` escape.
    package func encoded(asciiOnly: Bool = false) -> Bytes {
        var writer = JSONWriter(asciiOnly: asciiOnly)
        writer.output.reserveCapacity(192)
        writer.write(self)
        return writer.output
    }

    package var text: String { String(decoding: encoded(), as: UTF8.self) }

    /// A string as it is, and anything else as JSON.
    package var plainText: String { string ?? text }
}

extension JSONObject {
    package func encoded() -> Bytes { json.encoded() }

    package var text: String { json.text }
}

private struct JSONWriter {
    let asciiOnly: Bool
    var output = Bytes()

    mutating func write(_ value: JSONValue) {
        switch value {
        case .null: output.append("null")
        case .bool(let flag): output.append(flag ? "true" : "false")
        case .number(let number): output.append(number.digits)
        case .string(let text): write(string: text)
        case .array(let items):
            put("[")
            for (index, item) in items.enumerated() {
                if index > 0 { put(",") }
                write(item)
            }
            put("]")
        case .object(let object):
            put("{")
            for (index, field) in object.fields.enumerated() {
                if index > 0 { put(",") }
                write(string: field.key)
                put(":")
                write(field.value)
            }
            put("}")
        }
    }

    private mutating func put(_ ascii: Unicode.Scalar) { output.append(UInt8(ascii: ascii)) }

    private mutating func write(string: String) {
        put("\"")
        var string = string
        if asciiOnly {
            for unit in string.utf16 {
                if unit < 0x80 { write(byte: UInt8(unit)) } else { escape(unit) }
            }
        } else {
            string.withUTF8 { bytes in
                if bytes.contains(where: { $0 < 0x20 || $0 == "\"" || $0 == "\\" }) {
                    for byte in bytes { write(byte: byte) }
                } else {
                    output.append(contentsOf: bytes)
                }
            }
        }
        put("\"")
    }

    private mutating func write(byte: UInt8) {
        switch byte {
        case "\"", "\\":
            put("\\")
            output.append(byte)
        case "\n": output.append("\\n")
        case "\r": output.append("\\r")
        case "\t": output.append("\\t")
        case ..<UInt8(0x20): escape(UInt16(byte))
        default: output.append(byte)
        }
    }

    private mutating func escape(_ unit: UInt16) {
        output.append("\\u" + [UInt8(unit >> 8), UInt8(unit & 0xFF)].hex)
    }
}
