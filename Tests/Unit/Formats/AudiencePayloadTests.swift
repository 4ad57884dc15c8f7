import Formats
import JSON
import Signals
import Testing
import Time

@Suite struct AudiencePayloadTests {
    @Test("Totals survive the broker and stay small, however their count is split between leaders")
    func totals() throws {
        var random = SeededGenerator(seed: 15)
        for _ in 0..<50 {
            var totals = Totals(since: Timestamp(milliseconds: 1_800_000_000_000))
            var sent = 0
            for _ in 0..<random.number(1...5) {
                var more = Tally()
                for _ in 0..<random.number(0...80) {
                    let body: Signal.Body = random.chance(0.3) ? .like() : .reaction(emoji: random.awkwardText())
                    more.count(Signal(body, user: .anonymous), listed: nil)
                    sent += 1
                }
                totals.tally.add(more)
                #expect(try Totals(totals.fields.encoded(), limits: AppLimits()).fields == totals.fields)
            }
            #expect(totals.tally.sum == sent)
            #expect(totals.fields["reactions"]?.object?.fields.count ?? .max <= 101)
        }
    }

    @Test("Totals that were set to the largest count can still be read after more")
    func largestTotals() throws {
        var totals = Totals()
        totals.tally.likes = Tally.largestCount
        totals.tally.add(Tally.largestCount, of: "🎉")
        totals.tally.add(totals.tally)
        totals.tally.count(Signal(.like(), user: .anonymous), listed: nil)
        #expect(try Totals(totals.fields.encoded(), limits: AppLimits()) == totals)
    }

    @Test(
        "A sanction survives the broker",
        arguments: [Sanction(.ban), Sanction(.mute, until: Timestamp(milliseconds: 1_800_000_000_123))])
    func sanction(_ sanction: Sanction) throws {
        #expect(try Sanction(JSONValue(parsing: sanction.fields.encoded())) == sanction)
    }

    @Test(
        "An emoji is on a list with any variation selector and skin tone",
        arguments: [("❤", "❤️"), ("❤\u{FE0E}", "❤️"), ("👍🏿", "👍🏽"), ("🏃🏻‍♀️", "🏃‍♀"), ("🏃", nil), ("❤️❤️", nil), ("🏿", nil)]
            as [(String, String?)])
    func listed(emoji: String, entry: String?) { #expect(EmojiList(["❤️", "👍🏽", "🏃‍♀"]).entry(for: emoji) == entry) }
}
