import JSON
import Signals
import Testing

@Suite struct TallyTests {
    private func reaction(_ emoji: String, byGuest: Bool = false) -> Signal {
        var signal = Signal(.reaction(emoji: emoji), user: .anonymous)
        signal.isGuest = byGuest
        return signal
    }

    private func named(in tally: Tally) -> [String: Int] {
        let fields = tally.fields["reactions"]?.object?.fields ?? []
        return Dictionary(uniqueKeysWithValues: fields.map { ($0.key, $0.value.number?.integer ?? -1) })
    }

    @Test("A guest's words are named only where the room lists them")
    func guestsWords() {
        var tally = Tally()
        for text in ["spam", "7", "💩\u{301}", "🔥🔥", "🔥", "👍🏽", "🇳🇱"] {
            tally.count(reaction(text, byGuest: true), listed: nil)
        }
        tally.count(reaction("clap", byGuest: true), listed: EmojiList(["clap"]))
        tally.count(reaction("wave"), listed: nil)
        #expect(named(in: tally) == ["other": 4, "🔥": 1, "👍🏽": 1, "🇳🇱": 1, "clap": 1, "wave": 1])
    }

    @Test("Whoever comes first cannot use up the names, and nothing is lost from the sum", arguments: 0..<20)
    func latecomer(seed: Int) {
        var random = SeededGenerator(seed: seed)
        var totals = Tally()
        var sent = 0
        for _ in 0..<Int.random(in: 1...8, using: &random) {
            var second = Tally()
            for _ in 0..<Int.random(in: 100...600, using: &random) {
                second.count(reaction("word\(sent)"), listed: nil)
                sent += 1
            }
            totals.add(second)
        }
        totals.count(reaction("🔥"), listed: nil)
        let counts = named(in: totals)
        #expect(counts["🔥"] == 1 && counts.count == 101)
        #expect(counts.values.reduce(0, +) == sent + 1 && totals.sum == sent + 1)
    }
}
