import JSON
import Signals
import Text
import Time

/// NMEA 0183: the RMC and GGA sentences of any talker, one or several a payload.
enum NMEA {
    static let format = Format("nmea", read: read, habits: FleetHabits(splitsFixes: true))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        guard let text = payload.value.string else { throw Refusal("an NMEA sentence starts with $") }
        return try text.fields(separatedBy: "\n").map(\.trimmed).filter { !$0.isEmpty }.map { line throws(Refusal) in
            try read(Sentence(line), in: payload)
        }
    }

    private static func read(_ sentence: Sentence, in payload: ForeignPayload) throws(Refusal) -> Reading {
        switch sentence.type {
        case "RMC":
            try sentence.require(fields: 10)
            guard sentence[2] == "A" else { return .noFix }
            var position = try sentence.position(at: 3)
            guard !position.isNullIsland else { return .noFix }
            position.speed = JSONValue.string(sentence[7]).measure(times: ForeignPayload.knot)
            position.heading = JSONValue.string(sentence[8]).measure()
            return payload.signal(.location(position), by: try payload.user(), time: time(sentence[1], on: sentence[9]))
        case "GGA":
            try sentence.require(fields: 10)
            guard sentence[6] != "0", !sentence[2].isEmpty else { return .noFix }
            var position = try sentence.position(at: 2)
            guard !position.isNullIsland else { return .noFix }
            position.altitude = JSONValue.string(sentence[9]).measure()
            return payload.signal(.location(position), by: try payload.user())
        default: return .skipped("only RMC and GGA sentences are read")
        }
    }

    /// From `hhmmss.ss` and `ddmmyy`.
    private static func time(_ time: String, on date: String) -> Timestamp? {
        guard let clock = Double(time), (0..<240_000).contains(clock), let date = UInt32(date).map(Int.init) else {
            return nil
        }
        // These are 1980 to 1999, from a receiver whose clock is unset or whose count of weeks has wrapped.
        guard date % 100 < 80 else { return nil }
        let (hours, minutes) = (Int(clock) / 10_000, Int(clock) / 100 % 100)
        let seconds = Double(hours * 3600 + minutes * 60) + clock.truncatingRemainder(dividingBy: 100)
        return Timestamp(year: 2000 + date % 100, month: date / 100 % 100, day: date / 10_000, secondOfDay: seconds)
    }

    private struct Sentence {
        private let fields: [String]

        init(_ line: String) throws(Refusal) {
            guard let rest = line.removing(prefix: "$") ?? line.removing(prefix: "!") else {
                throw Refusal("an NMEA sentence starts with $")
            }
            let parts = rest.cut(at: "*")
            if let (body, given) = parts, case let sum = [body.utf8.reduce(0, ^)].hex, sum != given.lowercased() {
                throw Refusal("the checksum is \(given.excerpt), but the sentence gives \(sum.uppercased())")
            }
            fields = (parts?.before ?? rest).fields(separatedBy: ",")
        }

        /// Without the talker. A maker's own sentences start with P.
        var type: String { fields[0].begins(with: "P") ? "" : String(fields[0].dropFirst(2)) }

        subscript(index: Int) -> String { index < fields.count ? fields[index] : "" }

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
