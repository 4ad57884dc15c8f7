import Text

package enum JSONError: Error, Equatable, CustomStringConvertible {
    case malformed(expected: String, offset: Int)
    case tooDeep(limit: Int)

    package var description: String {
        switch self {
        case .malformed(let expected, let offset): "malformed JSON: expected \(expected) at byte \(offset)"
        case .tooDeep(let limit): "JSON is nested more than \(limit) deep"
        }
    }
}

extension JSONValue {
    package static let defaultMaxDepth = 32

    /// Reads RFC 8259 strictly. Half a surrogate pair becomes U+FFFD, as it does when JavaScript encodes one.
    /// With `allowsNonFinite`, what Python and C print for a number that is none, such as `NaN` or `-inf`, is null.
    package init(parsing bytes: ArraySlice<UInt8>, maxDepth: Int = defaultMaxDepth, allowsNonFinite: Bool = false)
        throws(JSONError)
    {
        self = try bytes.withUnsafeBufferPointer { buffer throws(JSONError) in
            var scanner = JSONScanner(input: buffer, maxDepth: maxDepth, allowsNonFinite: allowsNonFinite)
            return try scanner.document()
        }
    }

    package init(parsing bytes: Bytes, maxDepth: Int = defaultMaxDepth) throws(JSONError) {
        try self.init(parsing: bytes[...], maxDepth: maxDepth)
    }

    package init(parsing text: String, maxDepth: Int = defaultMaxDepth) throws(JSONError) {
        try self.init(parsing: Bytes(text), maxDepth: maxDepth)
    }
}

private struct JSONScanner {
    let input: UnsafeBufferPointer<UInt8>
    let maxDepth: Int
    let allowsNonFinite: Bool
    var offset = 0

    /// Zero at the end, which no rule of the grammar accepts.
    private var next: UInt8 { offset < input.count ? input[offset] : 0 }

    mutating func document() throws(JSONError) -> JSONValue {
        let value = try value(depth: 0)
        skipSpace()
        guard offset == input.count else { throw expected("the end") }
        return value
    }

    private mutating func value(depth: Int) throws(JSONError) -> JSONValue {
        skipSpace()
        if allowsNonFinite, takeNonFinite() { return .null }
        switch next {
        case "\"": return .string(try string())
        case "{": return .object(try object(depth: depth + 1))
        case "[": return .array(try array(depth: depth + 1))
        case "t": return try word("true", meaning: .bool(true))
        case "f": return try word("false", meaning: .bool(false))
        case "n": return try word("null", meaning: .null)
        default: return .number(try number())
        }
    }

    private mutating func object(depth: Int) throws(JSONError) -> JSONObject {
        guard depth <= maxDepth else { throw .tooDeep(limit: maxDepth) }
        offset += 1
        if takeToken("}") { return JSONObject() }
        var fields: [JSONObject.Field] = []
        fields.reserveCapacity(6)
        repeat {
            skipSpace()
            guard next == "\"" else { throw expected("a key in double quotes") }
            let key = try string()
            guard takeToken(":") else { throw expected("':'") }
            fields.append(.init(key, try value(depth: depth)))
        } while takeToken(",")
        guard takeToken("}") else { throw expected("',' or '}'") }
        return JSONObject(fields: fields)
    }

    private mutating func array(depth: Int) throws(JSONError) -> [JSONValue] {
        guard depth <= maxDepth else { throw .tooDeep(limit: maxDepth) }
        offset += 1
        if takeToken("]") { return [] }
        var items: [JSONValue] = []
        repeat { items.append(try value(depth: depth)) } while takeToken(",")
        guard takeToken("]") else { throw expected("',' or ']'") }
        return items
    }

    private mutating func word(_ word: String, meaning: JSONValue) throws(JSONError) -> JSONValue {
        guard input[offset...].starts(with: word.utf8) else { throw expected("a value") }
        offset += word.utf8.count
        return meaning
    }

    private mutating func takeNonFinite() -> Bool {
        let start = next == "-" || next == "+" ? offset + 1 : offset
        guard start < input.count, input[start] | 0x20 == "n" || input[start] | 0x20 == "i" else { return false }
        let letters = input[start...].prefix(while: \.isLetter)
        guard ["nan", "inf", "infinity"].contains(String(decoding: letters, as: UTF8.self).asciiLowercased) else {
            return false
        }
        offset = letters.endIndex
        return true
    }

    private mutating func number() throws(JSONError) -> JSONNumber {
        let start = offset
        let isNegative = take("-")
        if !take("0") { try digits(orExpect: isNegative ? "a digit" : "a value") }
        if take(".") { try digits(orExpect: "a digit") }
        if take("e") || take("E") {
            _ = take("+") || take("-")
            try digits(orExpect: "a digit")
        }
        return JSONNumber(validDigits: String(decoding: bytes(from: start), as: UTF8.self))
    }

    private mutating func digits(orExpect expectation: String) throws(JSONError) {
        guard next.isDigit else { throw expected(expectation) }
        while next.isDigit { offset += 1 }
    }

    private mutating func string() throws(JSONError) -> String {
        offset += 1
        var unescaped = Bytes()
        while true {
            let start = offset
            while next >= 0x20 && next != "\"" && next != "\\" { offset += 1 }
            let plain = bytes(from: start)
            if take("\"") {
                let text = unescaped.isEmpty ? String(utf8: plain) : (unescaped + plain).text
                guard let text else { throw expected("valid UTF-8") }
                return text
            }
            guard take("\\") else { throw expected("a closing quote") }
            if unescaped.isEmpty { unescaped.reserveCapacity(plain.count + 64) }
            unescaped.append(contentsOf: plain)
            let scalar = try escape()
            if scalar.isASCII {
                unescaped.append(UInt8(ascii: scalar))
            } else {
                unescaped.append(contentsOf: scalar.utf8)
            }
        }
    }

    private mutating func escape() throws(JSONError) -> Unicode.Scalar {
        let letter = next
        defer { if letter != "u" { offset += 1 } }
        switch letter {
        case "\"", "\\", "/": return Unicode.Scalar(letter)
        case "b": return "\u{8}"
        case "f": return "\u{C}"
        case "n": return "\n"
        case "r": return "\r"
        case "t": return "\t"
        case "u": return try unicodeEscape()
        default: throw expected("an escape")
        }
    }

    private mutating func unicodeEscape() throws(JSONError) -> Unicode.Scalar {
        offset += 1
        var value = try codeUnit()
        let afterFirst = offset
        if (0xD800...0xDBFF).contains(value), take("\\"), take("u"), case let low = try codeUnit(), low >> 10 == 0x37 {
            value = 0x10000 + (value - 0xD800) << 10 + (low - 0xDC00)
        } else {
            offset = afterFirst
        }
        return Unicode.Scalar(value) ?? "\u{FFFD}"
    }

    private mutating func codeUnit() throws(JSONError) -> UInt32 {
        var unit: UInt32 = 0
        for _ in 0..<4 {
            guard let digit = next.hexValue else { throw expected("four hex digits") }
            unit = unit << 4 | UInt32(digit)
            offset += 1
        }
        return unit
    }

    private func bytes(from start: Int) -> UnsafeBufferPointer<UInt8> { .init(rebasing: input[start..<offset]) }

    private mutating func skipSpace() { while next.isSpace { offset += 1 } }

    private mutating func take(_ ascii: Unicode.Scalar) -> Bool {
        guard next == ascii else { return false }
        offset += 1
        return true
    }

    private mutating func takeToken(_ ascii: Unicode.Scalar) -> Bool {
        skipSpace()
        return take(ascii)
    }

    private func expected(_ expectation: String) -> JSONError { .malformed(expected: expectation, offset: offset) }
}
