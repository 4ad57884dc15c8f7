import Glibc
import Text

/// A moment on the wall clock, to the millisecond, in the years 1970 to 9999.
package struct Timestamp: Hashable, Comparable, Sendable, CustomStringConvertible {
    private static let last = 253_402_300_799_999

    package let milliseconds: Int

    package init(milliseconds: Int) { self.milliseconds = min(max(milliseconds, 0), Self.last) }

    package init?(seconds: Double) {
        guard seconds >= 0, seconds * 1000 <= Double(Self.last) else { return nil }
        milliseconds = Int((seconds * 1000).rounded())
    }

    package init?(year: Int, month: Int, day: Int, secondOfDay: Double) {
        guard (1970...9999).contains(year), (1...12).contains(month), (1...31).contains(day) else { return nil }
        var date = tm()
        date.tm_year = Int32(year - 1900)
        date.tm_mon = Int32(month - 1)
        date.tm_mday = Int32(day)
        let midnight = timegm(&date)
        // The call moves a day that the month lacks into the next month.
        guard date.tm_mday == day else { return nil }
        self.init(seconds: Double(midnight) + secondOfDay)
    }

    /// Reads RFC 3339, and the shorter forms that databases write. A time without an offset is refused, since its zone
    /// would be a guess.
    package init?(iso8601 text: String) {
        var rest = Bytes(text)[...]
        func number(_ width: Int, then separators: String = "") -> Int? {
            let digits = rest.prefix(width)
            guard digits.count == width, digits.allSatisfy(\.isDigit) else { return nil }
            rest = rest.dropFirst(width)
            guard separators.isEmpty || rest.popFirst().map(separators.utf8.contains) == true else { return nil }
            return digits.reduce(0) { $0 * 10 + Int($1 - 0x30) }
        }
        guard let year = number(4, then: "-"), let month = number(2, then: "-"), let day = number(2, then: "Tt "),
            let hour = number(2, then: ":"), let minute = number(2), hour < 24, minute < 60
        else { return nil }
        var second = 0
        let hasSeconds = rest.first == UInt8(ascii: ":")
        if hasSeconds {
            rest.removeFirst()
            guard let given = number(2), given <= 60 else { return nil }
            second = given
        }
        var secondOfDay = Double(hour * 3600 + minute * 60 + second)
        if hasSeconds, rest.first == UInt8(ascii: ".") || rest.first == UInt8(ascii: ",") {
            let digits = rest.dropFirst().prefix(while: \.isDigit)
            guard !digits.isEmpty else { return nil }
            secondOfDay += digits.reversed().reduce(0) { ($0 + Double($1 - 0x30)) / 10 }
            rest = rest.dropFirst(1 + digits.count)
        }
        if rest.first == UInt8(ascii: " ") { rest.removeFirst() }
        if rest.elementsEqual("UTC".utf8) || rest.elementsEqual("GMT".utf8) { rest = Bytes("Z")[...] }
        guard let zone = rest.popFirst() else { return nil }
        if zone == "+" || zone == "-" {
            guard let hours = number(2, then: rest.count == 5 ? ":" : ""), let minutes = rest.isEmpty ? 0 : number(2),
                hours < 24, minutes < 60
            else { return nil }
            secondOfDay += Double(hours * 3600 + minutes * 60) * (zone == "+" ? -1 : 1)
        } else if zone != "Z" && zone != "z" {
            return nil
        }
        guard rest.isEmpty else { return nil }
        self.init(year: year, month: month, day: day, secondOfDay: secondOfDay)
    }

    package var seconds: Double { Double(milliseconds) / 1000 }

    /// Whether a device's clock that says this now is at most ten years behind and five minutes ahead.
    package func isPlausible(at now: Timestamp) -> Bool { (-3653 * 86_400...300).contains(seconds - now.seconds) }

    /// As `2026-12-25T09:00:00.000Z`.
    package var description: String {
        var wholeSeconds = milliseconds / 1000
        var date = tm()
        gmtime_r(&wholeSeconds, &date)
        // Every signal that we write has a time, and `strftime` would cost more than the rest of it.
        var text = Bytes("0000-00-00T00:00:00.000Z")
        func write(_ number: Int32, endingAt end: Int) {
            var rest = number
            var index = end
            while rest > 0 {
                text[index] += UInt8(rest % 10)
                rest /= 10
                index -= 1
            }
        }
        write(date.tm_year + 1900, endingAt: 3)
        write(date.tm_mon + 1, endingAt: 6)
        write(date.tm_mday, endingAt: 9)
        write(date.tm_hour, endingAt: 12)
        write(date.tm_min, endingAt: 15)
        write(date.tm_sec, endingAt: 18)
        write(Int32(milliseconds % 1000), endingAt: 22)
        return String(decoding: text, as: UTF8.self)
    }

    package static func < (left: Self, right: Self) -> Bool { left.milliseconds < right.milliseconds }
}
