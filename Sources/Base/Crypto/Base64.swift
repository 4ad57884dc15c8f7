import COpenSSL
import Text

extension Array where Element == UInt8 {
    package var base64: String {
        var text = Bytes(repeating: 0, count: (count + 2) / 3 * 4 + 1)
        let length = EVP_EncodeBlock(&text, self, Int32(count))
        return String(decoding: text.prefix(Int(length)), as: UTF8.self)
    }

    /// The URL-safe alphabet, without padding.
    package var base64URL: String {
        let digits = base64.utf8.lazy.filter { $0 != "=" }.map { digit -> UInt8 in
            digit == "+" ? UInt8(ascii: "-") : digit == "/" ? UInt8(ascii: "_") : digit
        }
        return String(decoding: Bytes(digits), as: UTF8.self)
    }

    /// Reads either alphabet, padded or not.
    package init?(base64 text: String) {
        var digits = Bytes(text).map { $0 == "-" ? UInt8(ascii: "+") : $0 == "_" ? UInt8(ascii: "/") : $0 }
        for _ in 0..<2 where digits.last == UInt8(ascii: "=") { digits.removeLast() }
        guard digits.count % 4 != 1, digits.allSatisfy({ $0.isDigit || $0.isLetter || $0 == "+" || $0 == "/" })
        else { return nil }
        let length = digits.count * 3 / 4
        while digits.count % 4 != 0 { digits.append("=") }
        var decoded = Bytes(repeating: 0, count: digits.count / 4 * 3)
        guard EVP_DecodeBlock(&decoded, digits, Int32(digits.count)) >= 0 else { return nil }
        self = Bytes(decoded.prefix(length))
    }
}
