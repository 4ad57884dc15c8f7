import Text
import Time

extension ValueType where Value == Int {
    package static var count: Self { .integer(1...1_000_000_000) }

    package static func integer(_ range: ClosedRange<Int>) -> Self {
        .scalar(.integer(range), "a whole number from \(range.lowerBound) to \(range.upperBound)") {
            Int($0.trimmed.replacingBytes(of: "_", with: "")).flatMap { range.contains($0) ? $0 : nil }
        }
    }

    /// In bytes.
    package static var size: Self {
        let units: [String: Double] = [
            "": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 0x1p10, "mib": 0x1p20, "gib": 0x1p30,
        ]
        return .scalar(.size, "a size from 1 byte to 1024GiB, such as 4096, 64KiB or 2MB") {
            // Bytes have no fractions, so whoever writes 1.000 means a thousand.
            guard !$0.contains(byte: ".") || $0.utf8.contains(where: \.isLetter) else { return nil }
            return quantity($0, units: units).flatMap { (1...0x1p40).contains($0) ? Int($0.rounded()) : nil }
        }
    }
}

extension ValueType where Value == Seconds {
    package static var duration: Self { .duration(0.001...31_536_000) }

    package static func duration(_ range: ClosedRange<Seconds>) -> Self {
        let units: [String: Double] = ["": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400]
        let bounds = [range.lowerBound, range.upperBound].map { Int(exactly: $0).map(String.init) ?? String($0) }
        return .scalar(.duration, "a time from \(bounds[0]) to \(bounds[1]) seconds, such as 10, 10s, 500ms or 2m") {
            quantity($0, units: units).flatMap { range.contains($0) ? $0 : nil }
        }
    }
}

/// A decimal number and its unit. A comma is refused, since `1,500` is two numbers in two countries.
private func quantity(_ text: String, units: [String: Double]) -> Double? {
    let text = text.trimmed.removing(prefix: "+") ?? text.trimmed
    let digits = text.utf8.prefix { $0.isDigit || $0 == "." || $0 == "_" }
    let unit = String(decoding: text.utf8.dropFirst(digits.count), as: UTF8.self).trimmed.lowercased()
    guard let number = Double(String(decoding: digits.filter { $0 != "_" }, as: UTF8.self)), let scale = units[unit]
    else { return nil }
    return number * scale
}
