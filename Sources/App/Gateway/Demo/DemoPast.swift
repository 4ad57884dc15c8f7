import Glibc
import JSON
import Time

/// Where a demo's device has been: rounds of deliveries that begin and end at its home. A round depends only on the
/// device and the time, so a second demo sends the same fixes again and the recorder keeps one of each.
struct DemoPast {
    /// How many devices have one.
    static let devices = 12
    private static let roundInterval = 5400
    private static let recentSeconds = 6 * 3600
    private static let workingHours = 8..<17
    private static let stopsInRound = 4
    private static let turnsInLeg = 3

    let number: Int
    let home: DemoPlace

    /// The finished rounds of yesterday's working day and of the last hours, oldest first.
    func fixes(before now: Timestamp, keptFor kept: Seconds) -> [JSONObject] {
        let present = Int(now.seconds)
        var clock = tm()
        var instant = time_t(present)
        localtime_r(&instant, &clock)
        let yesterday = present - (present + clock.tm_gmtoff) % 86_400 - 86_400
        let first = yesterday / Self.roundInterval
        return (first...present / Self.roundInterval).flatMap { slot -> [JSONObject] in
            let start = slot * Self.roundInterval + number * 420
            let isWanted =
                start > present - Self.recentSeconds || Self.workingHours.contains((start - yesterday) / 3600)
            guard isWanted, Seconds(present - start) < kept else { return [] }
            let (fixes, end) = round(from: start)
            return end < present ? fixes : []
        }
    }

    /// It lasts 85 minutes at most, so it is over before the next begins.
    private func round(from start: Int) -> (fixes: [JSONObject], end: Int) {
        var dice = Dice(state: UInt64(start))
        var fixes: [JSONObject] = []
        var place = home
        var time = start
        func report(speed: Double, bearing: Double) {
            let heading = (Int(bearing * 180 / .pi) % 360 + 360) % 360
            let more: JSONObject = ["time": time, "speed": Int(speed), "heading": heading]
            fixes.append(JSONObject(fields: place.fields.fields + more.fields))
        }
        // Each round goes another way, by the golden angle, through streets that cross at right angles.
        let way = Double((start / Self.roundInterval) % 1000) * 2.4
        let streets = dice.roll(0.2...0.6)
        let radius = dice.roll(900...1500)
        let middle = home.moved(radius, towards: way)
        let stops = (1...Self.stopsInRound).map { stop in
            let bearing = way + .pi + 2 * .pi * Double(stop) / Double(Self.stopsInRound + 1)
            return middle.moved(radius * dice.roll(0.8...1.2), towards: bearing)
        }
        for (index, goal) in (stops + [home]).enumerated() {
            if index > 0 { time += Int(dice.roll(240...720)) }
            for turnsLeft in (1...Self.turnsInLeg).reversed() {
                for street in [streets, streets + .pi / 2] {
                    let share = turnsLeft == 1 ? 1 : dice.roll(0.6...1.4) / Double(turnsLeft)
                    let metres = place.reach(to: goal, along: street) * share
                    let speed = dice.roll(7...12)
                    report(speed: speed, bearing: metres < 0 ? street + .pi : street)
                    place = place.moved(metres, towards: street)
                    time += Int(abs(metres) / speed) + 1
                }
            }
            report(speed: 0, bearing: streets)
        }
        return (fixes, time)
    }
}

/// The same numbers from the same start, in every release of Swift.
private struct Dice {
    var state: UInt64

    mutating func roll(_ range: ClosedRange<Double>) -> Double {
        state = (state ^ state >> 29) &* 6_364_136_223_846_793_005 &+ 1
        return range.lowerBound + (range.upperBound - range.lowerBound) * Double(state >> 40) / Double(1 << 24)
    }
}
