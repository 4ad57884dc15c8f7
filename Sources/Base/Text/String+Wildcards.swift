import Glibc

extension String {
    /// In the pattern, `*` stands for any text, and every other character for itself.
    package func matches(wildcards pattern: String) -> Bool {
        guard !utf8.contains(0), !pattern.utf8.contains(0) else { return false }
        let escaped = pattern.utf8.flatMap { "\\?[".utf8.contains($0) ? [UInt8(ascii: "\\"), $0] : [$0] }
        return fnmatch(String(decoding: escaped, as: UTF8.self), self, 0) == 0
    }
}
