import JSON
import Signals
import Text

extension JSONValue {
    /// A payload as JSON if it opens as JSON does, and otherwise as a string of its text.
    package init(payload: Bytes, limits: AppLimits, allowsNonFinite: Bool = false) throws(Refusal) {
        try limits.check(size: payload.count)
        var bytes = payload.withoutByteOrderMark
        while bytes.first?.isSpace == true { bytes.removeFirst() }
        // Firmware often counts a C string's terminator in the length.
        while let last = bytes.last, last.isSpace || last == 0 { bytes.removeLast() }

        if let first = bytes.first, first == "{" || first == "[" {
            try self.init(document: bytes, limits: limits, allowsNonFinite: allowsNonFinite)
            return
        }
        guard let text = Bytes(bytes).text else { throw Refusal("the payload is not UTF-8") }
        let escaped = text.begins(with: "\"") ? (try? JSONValue(parsing: bytes))?.string : nil
        let inner = escaped ?? text.unquoted
        // Quotes that a shell left on, or JSON that was encoded twice.
        if inner.begins(with: "{") {
            try self.init(document: Bytes(inner)[...], limits: limits, allowsNonFinite: allowsNonFinite)
        } else if inner.begins(with: "["), let array = try? JSONValue(parsing: inner, maxDepth: limits.jsonDepth) {
            self = array
        } else {
            self = escaped == nil && text == "null" ? .null : .string(inner)
        }
    }

    /// Firmware prints `NaN` for what it could not measure.
    package init(devicePayload: Bytes, limits: AppLimits) throws(Refusal) {
        try self.init(payload: devicePayload, limits: limits, allowsNonFinite: true)
    }

    /// What a payload is read as when it holds nothing, or only `null`.
    var isEmptyPayload: Bool { self == .null || self == .string("") }

    /// The records of a batch: an array of objects, perhaps with some that are broken.
    package var batch: [JSONValue]? { array.flatMap { $0.contains { $0.object != nil } ? $0 : nil } }

    private init(document: ArraySlice<UInt8>, limits: AppLimits, allowsNonFinite: Bool) throws(Refusal) {
        do {
            try self.init(parsing: document, maxDepth: limits.jsonDepth, allowsNonFinite: allowsNonFinite)
        } catch {
            let lostQuotes = document.contains { $0 == ":" } && !document.contains { $0 == "\"" }
            throw Refusal("\(error)" + (lostQuotes ? "; the shell may have removed the quotes" : ""))
        }
    }

    /// A number, or text that spells one.
    var lenientNumber: JSONNumber? { number ?? string.flatMap(JSONNumber.init(spelled:)) }

    /// A coordinate, which may have a degree sign after it.
    var degrees: JSONNumber? {
        lenientNumber ?? string?.trimmed.removing(suffix: "°").flatMap(JSONNumber.init(spelled:))
    }

    /// An identifier, in which a whole number has no fraction. Some servers write every number as a float.
    var wholeIdentifier: String? {
        guard let (whole, fraction) = number?.digits.cut(at: "."), fraction.utf8.allSatisfy({ $0 == "0" }) else {
            return identifier
        }
        return whole
    }

    /// As in `1,200`, which is 1200 in some countries and 1.2 in others.
    private var mayGroupThousands: Bool {
        guard let (before, after) = string?.trimmed.unquoted.trimmed.cut(at: ",") else { return false }
        let digits = before.utf8.drop { $0 == "+" || $0 == "-" }
        return after.utf8.count == 3 && (1...3).contains(digits.count) && digits.first != UInt8(ascii: "0")
    }

    /// A finite number. Its digits are kept unless it is scaled, and then it is rounded to `places`.
    func measure(times scale: Double = 1, places: Int = 3) -> JSONNumber? {
        guard let number = lenientNumber, number.value.isFinite, !mayGroupThousands else { return nil }
        return scale == 1 ? number : JSONNumber(number.value * scale, places: places)
    }

    /// An identifier of 1 to 128 bytes. An empty one would make every event a repeat of the first.
    var eventID: String? { identifier.flatMap { (1...128).contains($0.utf8.count) ? $0 : nil } }
}

extension JSONNumber {
    init?(_ value: Double, places: Int) {
        let unit = (0..<places).reduce(1.0) { unit, _ in unit * 10 }
        self.init((value * unit).rounded() / unit)
    }

    /// Reads a decimal as people write it, such as `+52,37`, `004.89` or `.5`, and keeps its significant digits.
    init?(spelled text: String) {
        var rest = Bytes(text.trimmed.unquoted.trimmed).map { $0 == "," ? UInt8(ascii: ".") : $0 }[...]
        var digits = Bytes()
        if let sign = rest.first, sign == "+" || sign == "-" {
            if rest.removeFirst() == "-" { digits.append(sign) }
        }
        while rest.first == UInt8(ascii: "0"), rest.dropFirst().first?.isDigit == true { rest.removeFirst() }
        guard let first = rest.first, first.isDigit || first == "." else { return nil }
        if first == "." { digits.append("0") }
        self.init(digits: String(decoding: digits + rest, as: UTF8.self))
    }
}

extension String {
    /// Without the one pair of quotes that encloses it.
    var unquoted: String {
        guard let quote = utf8.first, quote == "\"" || quote == "'", utf8.count > 1, utf8.last == quote
        else { return self }
        let inner = utf8.dropFirst().dropLast()
        let isTwoValues = inner.contains(quote) && inner.first != UInt8(ascii: "{")
        return isTwoValues ? self : String(decoding: inner, as: UTF8.self)
    }
}
