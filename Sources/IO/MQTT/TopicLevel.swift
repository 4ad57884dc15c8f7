import Text

/// Any text as one level of a topic. A broker disconnects whoever publishes what MQTT forbids.
package enum TopicLevel {
    package static func escape(_ text: String) -> String { text.percentEncoded(where: needsEscape) }

    /// Only what `escape` writes is decoded, so `%61na` is not `ana`, and an ACL for one name admits no other.
    package static func unescape(_ level: String) -> String {
        guard level.contains(byte: "%") else { return level }
        var text = Bytes()
        var rest = Bytes(level)[...]
        while let byte = rest.first {
            if let scalar = escapedScalar(startOf: rest) {
                text += scalar.utf8
                rest = rest.dropFirst(scalar.utf8.count * 3)
            } else {
                text.append(byte)
                rest = rest.dropFirst()
            }
        }
        return String(decoding: text, as: UTF8.self)
    }

    private static func escapedScalar(startOf bytes: ArraySlice<UInt8>) -> Unicode.Scalar? {
        guard bytes.first == UInt8(ascii: "%") else { return nil }
        for length in 1...4 {
            guard let scalars = Bytes(bytes.prefix(length * 3)).text?.percentDecoded?.unicodeScalars else { continue }
            return scalars.count == 1 && scalars.first?.utf8.count == length ? scalars.first(where: needsEscape) : nil
        }
        return nil
    }

    private static func needsEscape(_ scalar: Unicode.Scalar) -> Bool {
        switch scalar {
        case "%", "/", "+", "#", "\0"..."\u{1F}", "\u{7F}"..."\u{9F}": true
        default: !scalar.isASCII && scalar.properties.isNoncharacterCodePoint
        }
    }
}
