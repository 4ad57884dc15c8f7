// The standard library's `split`, `hasPrefix` and `==` work on graphemes, so a combining mark after a separator
// hides it. Text that comes from a peer is taken apart with these instead.
extension String {
    package func isExactly(_ other: String) -> Bool {
        // Canonically equivalent strings of one length can still order their marks differently.
        utf8.count == other.utf8.count && self == other && utf8.elementsEqual(other.utf8)
    }

    package func begins(with prefix: String) -> Bool { utf8.starts(with: prefix.utf8) }

    package func ends(with suffix: String) -> Bool { utf8.reversed().starts(with: suffix.utf8.reversed()) }

    package func removing(prefix: String) -> String? {
        begins(with: prefix) ? String(decoding: utf8.dropFirst(prefix.utf8.count), as: UTF8.self) : nil
    }

    package func removing(suffix: String) -> String? {
        ends(with: suffix) ? String(decoding: utf8.dropLast(suffix.utf8.count), as: UTF8.self) : nil
    }

    /// Every field between ASCII separators, the empty ones too.
    package func fields(separatedBy separator: Unicode.Scalar) -> [String] {
        var text = self
        return text.withUTF8 { bytes in
            var fields: [String] = []
            fields.reserveCapacity(6)
            var start = 0
            for end in 0...bytes.count where end == bytes.count || bytes[end] == separator {
                fields.append(String(decoding: UnsafeBufferPointer(rebasing: bytes[start..<end]), as: UTF8.self))
                start = end + 1
            }
            return fields
        }
    }

    /// The text on either side of the first occurrence of an ASCII separator.
    package func cut(at separator: Unicode.Scalar) -> (before: String, after: String)? {
        guard let index = utf8.firstIndex(where: { $0 == separator }) else { return nil }
        return (
            String(decoding: utf8[..<index], as: UTF8.self), String(decoding: utf8[index...].dropFirst(), as: UTF8.self)
        )
    }

    package func replacingBytes(of target: String, with replacement: String) -> String {
        var result = Bytes()
        var rest = Bytes(self)[...]
        while let byte = rest.first {
            let matches = !target.isEmpty && rest.starts(with: target.utf8)
            if matches { result.append(replacement) } else { result.append(byte) }
            rest = rest.dropFirst(matches ? target.utf8.count : 1)
        }
        return String(decoding: result, as: UTF8.self)
    }

    /// Without ASCII white space at either end.
    package var trimmed: String {
        guard let first = utf8.firstIndex(where: { !$0.isSpace }), let last = utf8.lastIndex(where: { !$0.isSpace })
        else { return "" }
        return String(decoding: utf8[first...last], as: UTF8.self)
    }

    /// Shortened to fit in a message about it.
    package var excerpt: String {
        unicodeScalars.dropFirst(64).isEmpty ? self : String(String.UnicodeScalarView(unicodeScalars.prefix(64))) + "…"
    }

    /// With `%XX` escapes decoded. One that is malformed stays as it is; nil if the result is not UTF-8.
    package var percentDecoded: String? {
        var result = Bytes()
        var rest = Bytes(self)[...]
        while let byte = rest.popFirst() {
            if byte == "%", let high = rest.first?.hexValue, let low = rest.dropFirst().first?.hexValue {
                result.append(high << 4 | low)
                rest = rest.dropFirst(2)
            } else {
                result.append(byte)
            }
        }
        return result.text
    }

    /// With each scalar that `needsEscape` picks written as the `%XX` escapes of its bytes.
    package func percentEncoded(where needsEscape: (Unicode.Scalar) -> Bool) -> String {
        guard unicodeScalars.contains(where: needsEscape) else { return self }
        return unicodeScalars.map { scalar in
            needsEscape(scalar) ? scalar.utf8.map { "%" + [$0].hex.uppercased() }.joined() : String(scalar)
        }.joined()
    }
}
