import Testing

@testable import BrokerProtocol

@Suite("Numbering a kept session's messages")
struct NumberingTests {
    @Test(
        "A message has the same count on any later connection, however often the ids have gone round", arguments: 1...20
    )
    func sameCount(seed: Int) {
        var random = SeededGenerator(seed: seed)
        var numbering = Numbering(confirmed: 0)
        var count = 0
        for _ in 0..<200 {
            for _ in 0..<random.number(1...5) {
                count += 1
                _ = numbering.take(id: (count - 1) % 65_535 + 1)
                #expect(numbering.count == count)
            }
            let skipped = random.number(0...20_000)
            count += skipped + 1
            #expect(numbering.take(id: (count - 1) % 65_535 + 1) == skipped)
            // The broker sends again from some message that it has no acknowledgement of.
            count = random.number(numbering.confirmed...count)
            numbering = Numbering(confirmed: numbering.confirmed)
        }
    }

    @Test("Ids that are used again at once are not taken to tell a repeat")
    func lowestFree() {
        var numbering = Numbering(confirmed: 0)
        for id in [1, 2] { _ = numbering.take(id: id) }
        #expect(numbering.isConsecutiveSinceConfirmed)
        _ = numbering.take(id: 1)
        #expect(!numbering.isConsecutiveSinceConfirmed)
    }
}
