import JSON
import Signals
import Text
import Time

/// NMEA 0183: the sentences of any talker that give a position, one or several a payload.
enum NMEA {
    static let format = Format("nmea", read: read, habits: FleetHabits(holdsState: { _ in true }))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        guard let text = payload.value.string else { throw Refusal("an NMEA sentence starts with $") }
        var readings: [Reading] = []
        var course: Sentence?
        for line in text.replacingBytes(of: "\r", with: "\n").fields(separatedBy: "\n") where !line.trimmed.isEmpty {
            let reading = Reading { () throws(Refusal) in
                let sentence = try Sentence(line.trimmed)
                if sentence.type == "VTG" { course = sentence }
                return try read(sentence, in: payload)
            }
            merge(reading, into: &readings)
        }
        if readings.count(where: { $0.signal != nil }) > 1 { return dating(readings, now: payload.context.now) }
        // It has no time, so it is known to belong to a fix only if there is just one beside it.
        guard let course else { return readings }
        return readings.map { reading in
            reading.changingSignal { fix in
                guard var measured = fix.position else { return }
                measured.heading = course.measure(1)
                measured.speed = course.measure(5, times: ForeignPayload.knot)
                fix.body = .location(fix.position?.completed(by: measured))
            }
        }
    }

    /// Only RMC has a date. In a buffer, the other sentences are of the day that puts them nearest to one, or else of
    /// the day that has just passed.
    private static func dating(_ readings: [Reading], now: Timestamp?) -> [Reading] {
        let day = 86_400_000
        let clockLeeway = 300_000
        let dated = readings.lazy.compactMap(\.signal?.time).first
        guard let latest = dated.map({ $0.milliseconds + day / 2 }) ?? now.map({ $0.milliseconds + clockLeeway })
        else { return readings }
        return readings.map { reading in
            guard case .partOfFix(let fix, let timeOfDay?) = reading, fix.time == nil else { return reading }
            return reading.changingSignal { $0.time = Timestamp(milliseconds: latest - (latest - timeOfDay) % day) }
        }
    }

    /// The others are no fix, one typed in and a simulated one. GGA calls those qualities 0, 7 and 8.
    private static func isMeasured(mode: String) -> Bool { !["N", "M", "S"].contains(mode) }

    private static func merge(_ reading: Reading, into readings: inout [Reading]) {
        guard case .partOfFix(let part, let timeOfDay?) = reading,
            let index = readings.lastIndex(where: { if case .partOfFix(_, timeOfDay) = $0 { true } else { false } })
        else { return readings.append(reading) }
        readings[index] = readings[index].changingSignal { $0 = part.completed(by: $0) }
    }

    private static func read(_ sentence: Sentence, in payload: ForeignPayload) throws(Refusal) -> Reading {
        let layout: (least: Int, time: Int, position: Int, hasFix: Bool)
        switch sentence.type {
        case "RMC": layout = (10, 1, 3, sentence[2] == "A" && isMeasured(mode: sentence[12]))
        case "GGA": layout = (10, 1, 2, Int(sentence[6]).map { $0 > 0 && $0 != 7 && $0 != 8 } ?? false)
        case "GNS": layout = (10, 1, 2, sentence[6].contains { isMeasured(mode: String($0)) })
        case "GLL": layout = (5, 5, 1, sentence[6] != "V" && isMeasured(mode: sentence[7]))
        default: return .skipped("only RMC, GGA, GNS and GLL sentences give a position")
        }
        try sentence.require(fields: layout.least)
        guard layout.hasFix, !sentence[layout.position].isEmpty else { return .noFix }
        var fix = Signal(.location(nil), user: try payload.user(), via: payload.format.rawValue)
        var position = try sentence.position(at: layout.position)
        guard !position.isNullIsland else { return .noFix }
        let second = secondOfDay(sentence[layout.time])
        if sentence.type == "RMC" {
            position.speed = sentence.measure(7, times: ForeignPayload.knot)
            position.heading = sentence.measure(8)
            fix.time = second.flatMap { time($0, on: sentence[9]) }
        } else if sentence.type != "GLL" {
            position.altitude = sentence.measure(9)
        }
        fix.body = .location(position)
        return .partOfFix(fix, timeOfDay: second.map { Int(($0 * 1000).rounded()) })
    }

    /// From `hhmmss.ss`.
    private static func secondOfDay(_ time: String) -> Double? {
        guard let clock = Double(time), (0..<240_000).contains(clock), time.utf8.count >= 6 else { return nil }
        return Double(Int(clock) / 10_000 * 3600 + Int(clock) / 100 % 100 * 60)
            + clock.truncatingRemainder(dividingBy: 100)
    }

    /// From `ddmmyy`.
    private static func time(_ seconds: Double, on date: String) -> Timestamp? {
        // The others are 1980 to 1999, from a receiver whose clock is unset or whose count of weeks has wrapped.
        guard let date = UInt32(date).map(Int.init), date % 100 < 80 else { return nil }
        return Timestamp(year: 2000 + date % 100, month: date / 100 % 100, day: date / 10_000, secondOfDay: seconds)
    }

    private struct Sentence {
        private let fields: [String]

        init(_ line: String) throws(Refusal) {
            // No sentence holds either mark, and loggers and tag blocks put other things first.
            guard let start = line.utf8.lastIndex(where: { $0 == "$" || $0 == "!" }) else {
                throw Refusal("an NMEA sentence starts with $")
            }
            let rest = String(decoding: line.utf8[start...].dropFirst(), as: UTF8.self)
            let parts = rest.cut(at: "*")
            if let (body, given) = parts, case let sum = [body.utf8.reduce(0, ^)].hex,
                !given.lowercased().begins(with: sum)
            {
                throw Refusal("the checksum is \(given.excerpt), but the sentence gives \(sum.uppercased())")
            }
            fields = (parts?.before ?? rest).fields(separatedBy: ",")
        }

        /// Without the talker. A maker's own sentences start with P.
        var type: String { fields[0].begins(with: "P") ? "" : String(fields[0].dropFirst(2)) }

        subscript(index: Int) -> String { index < fields.count ? fields[index] : "" }

        func measure(_ index: Int, times scale: Double = 1) -> JSONNumber? {
            JSONValue.string(self[index]).measure(times: scale)
        }

        func require(fields count: Int) throws(Refusal) {
            guard fields.count >= count else { throw Refusal("the \(type) sentence is cut short") }
        }

        func position(at index: Int) throws(Refusal) -> Position {
            try Position(
                checkingLat: degrees(at: index, signs: ["N": 1, "S": -1]),
                lon: degrees(at: index + 2, signs: ["E": 1, "W": -1]))
        }

        /// From degrees and minutes run together, as in `5222.3860`.
        private func degrees(at index: Int, signs: [String: Double]) throws(Refusal) -> JSONValue? {
            guard let number = JSONValue.string(self[index]).measure()?.value, number >= 0,
                let sign = signs[self[index + 1]],
                case let minutes = number.truncatingRemainder(dividingBy: 100), minutes < 60
            else {
                throw Refusal(
                    "'\(self[index].excerpt),\(self[index + 1].excerpt)' is not degrees, minutes and a hemisphere")
            }
            return JSONNumber(sign * ((number - minutes) / 100 + minutes / 60), places: 7)?.json
        }
    }
}
