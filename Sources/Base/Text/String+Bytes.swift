// The standard library's `split`, `hasPrefix` and `==` work on graphemes, so a combining mark after a separator
// hides it. Text that comes from a peer is taken apart with these instead. They are on every message's path, so they
// read a string's storage directly: its `utf8` view costs a call for each byte.
extension String {
    private typealias Storage = UnsafeBufferPointer<UInt8>

    @inline(__always) private func read<Result>(_ body: (Storage) -> Result) -> Result {
        var text = self
        return text.withUTF8(body)
    }

    @inline(__always) private func read<Result>(with other: String, _ body: (Storage, Storage) -> Result) -> Result {
        read { mine in other.read { body(mine, $0) } }
    }

    private init(_ bytes: Slice<Storage>) { self.init(decoding: Storage(rebasing: bytes), as: UTF8.self) }

    /// Nil unless the bytes are valid UTF-8.
    package init?(utf8 bytes: UnsafeBufferPointer<UInt8>) {
        // Decoding is far quicker than `init(validating:)`, and changes nothing but what is invalid.
        self.init(decoding: bytes, as: UTF8.self)
        guard read({ $0.count == bytes.count && $0.holds(bytes, at: 0) }) else { return nil }
    }

    package func isExactly(_ other: String) -> Bool { utf8.count == other.utf8.count && begins(with: other) }

    package func begins(with prefix: String) -> Bool { read(with: prefix) { $0.holds($1, at: 0) } }

    package func ends(with suffix: String) -> Bool { read(with: suffix) { $0.holds($1, at: $0.count - $1.count) } }

    package func removing(prefix: String) -> String? {
        prefix.isEmpty ? self : read(with: prefix) { $0.holds($1, at: 0) ? String($0[$1.count...]) : nil }
    }

    package func removing(suffix: String) -> String? {
        suffix.isEmpty
            ? self
            : read(with: suffix) { $0.holds($1, at: $0.count - $1.count) ? String($0[..<($0.count - $1.count)]) : nil }
    }

    package func contains(byte ascii: Unicode.Scalar) -> Bool { read { $0.contains(UInt8(ascii: ascii)) } }

    package func contains(text: String) -> Bool {
        read(with: text) { bytes, text in (0...bytes.count).contains { bytes.holds(text, at: $0) } }
    }

    /// Every field between ASCII separators, the empty ones too.
    package func fields(separatedBy separator: Unicode.Scalar) -> [String] {
        read { bytes in
            var fields: [String] = []
            fields.reserveCapacity(6)
            var start = 0
            for end in 0...bytes.count where end == bytes.count || bytes[end] == separator {
                fields.append(String(bytes[start..<end]))
                start = end + 1
            }
            return fields
        }
    }

    /// The text on either side of the first occurrence of an ASCII separator.
    package func cut(at separator: Unicode.Scalar) -> (before: String, after: String)? {
        read { bytes in bytes.firstIndex { $0 == separator }.map { (String(bytes[..<$0]), String(bytes[($0 + 1)...])) }
        }
    }

    package func replacingBytes(of target: String, with replacement: String) -> String {
        read(with: target) { bytes, target in
            guard let first = target.first, bytes.contains(first) else { return self }
            var result = Bytes()
            var index = 0
            while index < bytes.count {
                let matches = bytes.holds(target, at: index)
                if matches { result.append(replacement) } else { result.append(bytes[index]) }
                index += matches ? target.count : 1
            }
            return String(decoding: result, as: UTF8.self)
        }
    }

    /// Without ASCII white space at either end.
    package var trimmed: String {
        read { bytes in
            guard let first = bytes.firstIndex(where: { !$0.isSpace }),
                let last = bytes.lastIndex(where: { !$0.isSpace })
            else { return "" }
            return last - first + 1 == bytes.count ? self : String(bytes[first...last])
        }
    }

    /// With only A to Z changed, as protocols compare their names.
    package var asciiLowercased: String {
        read { bytes in
            guard bytes.contains(where: { $0 &- 0x41 < 26 }) else { return self }
            return String(unsafeUninitializedCapacity: bytes.count) { lowered in
                for index in bytes.indices {
                    lowered[index] = bytes[index].isLetter ? bytes[index] | 0x20 : bytes[index]
                }
                return bytes.count
            }
        }
    }

    /// Shortened to fit in a message about it.
    package var excerpt: String { truncated(toScalars: 64) }

    /// An ellipsis stands for what is left out.
    package func truncated(toScalars limit: Int) -> String {
        guard !unicodeScalars.dropFirst(limit).isEmpty else { return self }
        return String(String.UnicodeScalarView(unicodeScalars.prefix(limit))) + "…"
    }

    /// With `%XX` escapes decoded. One that is malformed stays as it is; nil if the result is not UTF-8.
    package var percentDecoded: String? {
        guard contains(byte: "%") else { return self }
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

extension UnsafeBufferPointer<UInt8> {
    @inline(__always) fileprivate func holds(_ other: Self, at offset: Int) -> Bool {
        guard offset >= 0, offset + other.count <= count else { return false }
        for index in other.indices where self[offset + index] != other[index] { return false }
        return true
    }
}
