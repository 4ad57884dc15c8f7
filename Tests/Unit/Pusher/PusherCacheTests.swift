import Testing
import Text

@testable import Pusher

@Suite("Cached events") struct PusherCacheTests {
    private let channel = ChannelName.named("cache-a")

    @Test("Any name and data survive being retained")
    func roundTrip() throws {
        var random = SeededGenerator(seed: 11)
        for _ in 0..<200 {
            let (name, data) = ("%0A\n" + random.awkwardText(), random.awkwardText(length: 0...20))
            let read = try ChannelEvent(
                record: ChannelEvent(channel: channel, name: name, data: data).record, on: channel)
            #expect(read.name.isExactly(name) && read.data.isExactly(data))
        }
    }

    @Test(
        "Only the four cache prefixes make a cache channel",
        arguments: [
            ("cache-a", true), ("private-cache-a", true), ("private-encrypted-cache-a", true),
            ("presence-cache-a", true), ("cached", false), ("a-cache-b", false), ("#server-to-user-cache-", false),
        ])
    func prefixes(name: String, isCached: Bool) { #expect(ChannelName(name)?.isCached == isCached) }
}
