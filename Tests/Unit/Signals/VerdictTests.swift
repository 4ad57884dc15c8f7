import JSON
import Signals
import Testing
import Time

private let now = Timestamp(milliseconds: 1_798_189_200_000)
private let year: Seconds = 365 * 86_400

/// `date` is in seconds from now.
private func fix(_ lat: Int, at date: Seconds? = nil, ttl: Int? = nil, speed: Int? = nil, data: JSONObject? = nil)
    -> Signal
{
    var position = Position(lat: JSONNumber(lat), lon: JSONNumber(2))
    position.speed = speed.map { JSONNumber($0) }
    var fix = Signal(.location(position), user: .anonymous, data: data)
    fix.time = date.map { Timestamp(milliseconds: now.milliseconds + Int($0 * 1000)) }
    fix.ttl = ttl.map { JSONNumber($0) }
    return fix
}

@Suite struct VerdictTests {
    private static let rows: [(last: Signal, fix: Signal, verdict: Verdict)] = [
        (fix(1, at: -5), fix(2, at: -4), .newest),
        (fix(1, at: -5), fix(2, at: -5), .newest),
        (fix(1, at: -5), fix(2), .newest),
        (fix(1), fix(2, at: -60), .newest),
        (fix(1, at: -5), fix(1, speed: 3), .newest),
        (fix(1, at: -5), fix(1, data: ["battery": 3]), .newest),
        (fix(1, at: -5), fix(1, at: -4), .renewal),
        (fix(1, at: -5), fix(1, at: -5), .repeated),
        (fix(1, at: -5), fix(1), .repeated),
        (fix(1), fix(1), .repeated),
        (fix(1, at: -5), fix(2, at: -60), .late),
        (fix(1, at: -5), fix(1, at: -6), .late),
        (fix(1, at: -5), Signal(.location(nil), user: .anonymous), .noFix),
        // A wrong clock's date is none.
        (fix(1, at: 74 * year), fix(2, at: -60), .newest),
        (fix(1, at: -5), fix(1, at: 74 * year), .repeated),
        (fix(1, at: -5), fix(2, at: -20 * year), .newest),
        // A fast clock's pin yields only to a fix of the present.
        (fix(1, at: 240), fix(2, at: -5), .newest),
        (fix(1, at: 240), fix(1, at: 0), .renewal),
        (fix(1, at: 240), fix(2, at: -60), .late),
        (fix(1, at: 240), fix(2, at: 200), .late),
        (fix(1, at: 9), fix(2, at: 0), .late),
    ]

    @Test("A fix is judged by its date first, and then by all that it says", arguments: rows.indices)
    func table(row: Int) {
        let (last, fix, verdict) = Self.rows[row]
        #expect(Verdict(of: fix, after: LastFix(last, isShown: true), now: now) == verdict)
    }

    @Test("A user's first fix is the newest, however old it is")
    func first() { #expect(Verdict(of: fix(1, at: -3600), after: nil, ttl: 60, now: now) == .newest) }

    @Test("An undated fix does not let older ones in")
    func undatedBetween() {
        let last = LastFix(fix(1), earlierDate: fix(0, at: -5).time)
        #expect(Verdict(of: fix(2, at: -60), after: last, now: now) == .late)
        #expect(Verdict(of: fix(2, at: -4), after: last, now: now) == .newest)
    }

    @Test("A fix that is too old to show does not end an undated pin")
    func tooOld() {
        let shown = LastFix(fix(1), isShown: true)
        #expect(Verdict(of: fix(2, at: -60), after: shown, ttl: 30, now: now) == .late)
        #expect(Verdict(of: fix(2, at: -60, ttl: 90), after: shown, ttl: 30, now: now) == .newest)
        #expect(Verdict(of: fix(2, at: -60), after: LastFix(fix(1)), ttl: 30, now: now) == .newest)
    }
}
