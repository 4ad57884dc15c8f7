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
        let days = Self.days(year: year, month: month, day: day)
        guard Self.date(days: days).day == day else { return nil }
        self.init(seconds: Double(days) * 86_400 + secondOfDay)
    }

    /// Reads RFC 3339. A time without an offset is refused, since its zone would be a guess.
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
            let hour = number(2, then: ":"), let minute = number(2, then: ":"), let second = number(2),
            hour < 24, minute < 60, second <= 60
        else { return nil }
        var secondOfDay = Double(hour * 3600 + minute * 60 + second)
        if rest.first == UInt8(ascii: ".") {
            let digits = rest.dropFirst().prefix(while: \.isDigit)
            guard !digits.isEmpty else { return nil }
            secondOfDay += digits.reversed().reduce(0) { ($0 + Double($1 - 0x30)) / 10 }
            rest = rest.dropFirst(1 + digits.count)
        }
        guard let zone = rest.popFirst() else { return nil }
        if zone == "+" || zone == "-" {
            guard let hours = number(2, then: rest.count == 5 ? ":" : ""), let minutes = number(2) else { return nil }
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
        let (days, time) = milliseconds.quotientAndRemainder(dividingBy: 86_400_000)
        let (year, month, day) = Self.date(days: days)
        var text = Bytes("0000-00-00T00:00:00.000Z")
        func write(_ number: Int, endingAt end: Int) {
            var (number, index) = (number, end)
            while number > 0 {
                text[index] += UInt8(number % 10)
                (number, index) = (number / 10, index - 1)
            }
        }
        write(year, endingAt: 3)
        write(month, endingAt: 6)
        write(day, endingAt: 9)
        write(time / 3_600_000, endingAt: 12)
        write(time / 60_000 % 60, endingAt: 15)
        write(time / 1000 % 60, endingAt: 18)
        write(time % 1000, endingAt: 22)
        return String(decoding: text, as: UTF8.self)
    }

    package static func < (left: Self, right: Self) -> Bool { left.milliseconds < right.milliseconds }

    // Both conversions count years from March, which puts the leap day last.
    private static let daysFromYearZeroToEpoch = 719_468

    private static func daysBefore(marchOf year: Int) -> Int { year * 365 + year / 4 - year / 100 + year / 400 }

    private static func days(year: Int, month: Int, day: Int) -> Int {
        let daysBeforeMonth = (153 * ((month + 9) % 12) + 2) / 5
        return daysBefore(marchOf: month > 2 ? year : year - 1) + daysBeforeMonth + day - 1 - daysFromYearZeroToEpoch
    }

    private static func date(days: Int) -> (year: Int, month: Int, day: Int) {
        let total = days + daysFromYearZeroToEpoch
        var year = total * 400 / 146_097 + 1
        while daysBefore(marchOf: year) > total { year -= 1 }
        let dayOfYear = total - daysBefore(marchOf: year)
        let monthsSinceMarch = (5 * dayOfYear + 2) / 153
        let day = dayOfYear - (153 * monthsSinceMarch + 2) / 5 + 1
        return monthsSinceMarch < 10 ? (year, monthsSinceMarch + 3, day) : (year + 1, monthsSinceMarch - 9, day)
    }
}
