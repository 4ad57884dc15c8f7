package typealias Bytes = [UInt8]

extension Array where Element == UInt8 {
    package init(_ text: String) {
        var text = text
        self = text.withUTF8 { Self($0) }
    }

    package mutating func append(_ text: String) {
        var text = text
        text.withUTF8 { append(contentsOf: $0) }
    }

    /// Nil unless the bytes are valid UTF-8.
    package var text: String? { withUnsafeBufferPointer { String(utf8: $0) } }

    package var withoutByteOrderMark: ArraySlice<UInt8> { starts(with: "\u{FEFF}".utf8) ? self[3...] : self[...] }

    package var hex: String {
        func digit(_ value: UInt8) -> UInt8 { value + (value < 10 ? 0x30 : 0x57) }
        return String(unsafeUninitializedCapacity: count * 2) { text in
            for (index, byte) in enumerated() {
                (text[index * 2], text[index * 2 + 1]) = (digit(byte >> 4), digit(byte & 15))
            }
            return count * 2
        }
    }
}

extension UInt64 {
    package init(bigEndianBytes bytes: ArraySlice<UInt8>) { self = bytes.reduce(0) { $0 << 8 | UInt64($1) } }

    package var bigEndianBytes: Bytes { (0..<8).map { UInt8(truncatingIfNeeded: self >> (56 - 8 * $0)) } }
}

extension UInt8 {
    /// Lets `switch byte { case "{": … }` and `byte == "{"` read as they would for characters.
    @inlinable package static func ~= (ascii: Unicode.Scalar, byte: UInt8) -> Bool { ascii.value == byte }
    @inlinable package static func == (byte: UInt8, ascii: Unicode.Scalar) -> Bool { ascii.value == byte }
    @inlinable package static func != (byte: UInt8, ascii: Unicode.Scalar) -> Bool { ascii.value != byte }

    @inlinable package var isDigit: Bool { self &- 0x30 < 10 }
    @inlinable package var isLetter: Bool { (self | 0x20) &- 0x61 < 26 }
    @inlinable package var isSpace: Bool { self == 0x20 || self == 0x0A || self == 0x0D || self == 0x09 }

    package var hexValue: UInt8? {
        if isDigit { return self - 0x30 }
        return (self | 0x20) &- 0x61 < 6 ? (self | 0x20) - 0x57 : nil
    }
}
