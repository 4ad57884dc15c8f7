import Signals
import Testing

@Suite struct RecentEventsTests {
    private var recent = RecentEvents(capacity: 3)

    private mutating func isRepeat(_ id: String?, body: Signal.Body = .like(), at now: Double) -> Bool {
        var signal = Signal(body, user: .anonymous)
        signal.eventID = id
        return recent.isRepeat(signal, in: .lobby, at: now)
    }

    @Test("An id counts once a minute for each kind of signal")
    mutating func minute() {
        let verdicts = [
            isRepeat("a", at: 0), isRepeat("a", body: .reaction(emoji: "x"), at: 1), isRepeat("a", at: 60),
            isRepeat("a", at: 61),
        ]
        #expect(verdicts == [false, false, true, false])
        #expect([isRepeat(nil, at: 61), isRepeat(nil, at: 61)] == [false, false])
    }

    @Test("Past its capacity it forgets the oldest, and counts that")
    mutating func capacity() {
        #expect(
            ["a", "b", "c", "d", "d", "a"].map { isRepeat($0, at: 0) } == [false, false, false, false, true, false])
        #expect(recent.evicted == 2)
    }
}
