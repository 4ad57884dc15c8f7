import Rooms
import Testing
import Text

@Suite struct CrowdSamplerTests {
    /// Plays (time, emoji) pairs through a sampler, and gives what passed and when.
    private func play(_ signals: [(time: Double, emoji: String)], rate: Int) -> [(time: Double, emoji: String)] {
        let sampler = CrowdSampler<String>(rate: rate)
        var (passed, nextTick) = ([(time: Double, emoji: String)](), 0.25)
        func advance(to time: Double) {
            while nextTick <= time {
                passed += sampler.tick(at: nextTick).map { (nextTick, $0) }
                nextTick += 0.25
            }
        }
        for signal in signals {
            advance(to: signal.time)
            if sampler.admits(signal.emoji, emoji: signal.emoji, at: signal.time) { passed.append(signal) }
        }
        advance(to: nextTick + 10)
        #expect(sampler.isAtRest)
        return passed
    }

    @Test("Below the rate nothing is lost, and a lone signal is not delayed")
    func quiet() {
        let passed = play([(0.1, "a")] + Array(repeating: (3, "b"), count: 20), rate: 20)
        #expect(passed.map(\.emoji) == ["a"] + Array(repeating: "b", count: 20))
        #expect(passed[0].time == 0.1)
    }

    @Test("Below the rate a new emoji does not overtake")
    func order() {
        let emoji = Array(repeating: "👍", count: 12) + ["🎉", "👍", "🔥"]
        #expect(play(emoji.map { (0.1, $0) }, rate: 20).map(\.emoji) == emoji)
    }

    @Test("Just above the rate the losses are spread out")
    func justAbove() {
        let passed = play((0..<1500).map { (Double($0) / 25, "\($0)") }, rate: 20).compactMap { Int($0.emoji) }
        #expect(passed == passed.sorted())
        #expect(stride(from: 0, to: 1500, by: 25).allSatisfy { start in passed.count { $0 / 25 == start / 25 } >= 10 })
    }

    @Test("Many kinds of emoji do not push out the likes", arguments: [2, 20])
    func variety(rate: Int) {
        let signals = (0..<15_000).map { (Double($0) / 500, $0 % 25 == 0 ? "\($0 / 25)" : "") }
        let passed = play(signals, rate: rate)
        #expect(passed.count { $0.emoji.isEmpty } >= passed.count / 3)
    }

    @Test("A rare emoji is soon shown among twenty that keep coming")
    func rareAmongVaried() {
        func emoji(_ index: Int) -> String { index == 2501 ? "🦄" : index % 25 == 0 ? "\(index / 25 % 20)" : "" }
        let passed = play((0..<5000).map { (Double($0) / 500, emoji($0)) }, rate: 20)
        #expect(passed.filter { $0.emoji == "🦄" }.map(\.time) == [5.25])
    }

    @Test("No second ever has more than the rate, and a storm uses nearly all of it", arguments: [1, 3, 20, 50])
    func storm(rate: Int) {
        var random = SeededGenerator(seed: rate)
        let passed = play((0..<10_000).map { (Double($0) / 1000, "\(random.number(0...400))") }, rate: rate)
        #expect(zip(passed, passed.dropFirst(rate)).allSatisfy { $1.time - $0.time >= 1 })
        #expect(passed.count { $0.time < 10 } >= rate * 9)
    }

    @Test("A sample keeps the mix of what is common, and shows what is rare")
    func mix() {
        func emoji(_ index: Int) -> String { index == 31_111 ? "🦄" : index % 4 == 0 ? "🔥" : "" }
        let passed = play((0..<60_000).map { (Double($0) / 1000, emoji($0)) }, rate: 20)
        #expect((200...400).contains(passed.count { $0.emoji == "🔥" }))
        #expect(passed.filter { $0.emoji == "🦄" }.map(\.time) == [31.25])
    }
}
