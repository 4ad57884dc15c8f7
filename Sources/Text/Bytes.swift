package typealias Bytes = [UInt8]

/// A length of time, or a reading of the event loop's monotonic clock.
package typealias Seconds = Double

extension Array where Element == UInt8 {
    package init(_ text: String) { self.init(text.utf8) }

    package mutating func append(_ text: String) { append(contentsOf: text.utf8) }

    /// Nil unless the bytes are valid UTF-8.
    package var text: String? { String(validating: self, as: UTF8.self) }

    package var hex: String {
        let digits = Bytes("0123456789abcdef")
        return String(decoding: flatMap { [digits[Int($0 >> 4)], digits[Int($0 & 15)]] }, as: UTF8.self)
    }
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
