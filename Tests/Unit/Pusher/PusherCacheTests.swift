import Testing
import Text

@testable import Pusher

@Suite("The table of cached events") struct PusherCacheTests {
    private let channel = ChannelName.named("cache-a")

    private func event(_ data: String, on name: String = "cache-a") throws -> ChannelEvent {
        try ChannelEvent(channel: .named(name), name: "e", data: data)
    }

    @Test("An event is kept for 30 minutes, and a record for no longer than it has left")
    func lifetime() throws {
        var table = CacheTable()
        table.eventHeard(try event("1"), at: 0)
        #expect(table.entry(for: channel, at: 1799) != nil)
        #expect(table.entry(for: channel, at: 1800) == nil)
        for (lifetime, expiry) in [(5, 5), (nil, 1800), (9999, 1800)] as [(Double?, Double)] {
            _ = table.recordHeard(try event("1"), lifetime: lifetime, at: 0)
            #expect(table.entry(for: channel, at: 0)?.expiry == expiry)
        }
        table.removeExpired(at: 1800)
        #expect((table.count, table.size) == (0, 0))
    }

    @Test("The record of an earlier event does not replace a later one")
    func lateRecord() throws {
        var table = CacheTable()
        for data in ["1", "2"] { table.eventHeard(try event(data), at: 0) }
        #expect(table.recordHeard(try event("1"), lifetime: nil, at: 0.1) == false)
        #expect(table.unrecorded == [channel])
        #expect(table.recordHeard(try event("2"), lifetime: nil, at: 0.2) == true)
        #expect(table.unrecorded.isEmpty)
        #expect(table.recordHeard(try event("3"), lifetime: nil, at: 0.3) == true)
    }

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

    @Test("Over either limit the oldest event goes", arguments: [(2, 1000), (10, 25)])
    func eviction(entries: Int, bytes: Int) throws {
        var table = CacheTable()
        for (time, name) in ["cache-a", "cache-b", "cache-c"].enumerated() {
            #expect(table.evict(over: (entries, bytes)) == [])
            table.eventHeard(try event("12", on: name), at: Double(time))
        }
        #expect(table.evict(over: (entries, bytes)) == [channel])
        #expect((table.count, table.size) == (2, 20))
    }

    @Test(
        "Only the four cache prefixes make a cache channel",
        arguments: [
            ("cache-a", true), ("private-cache-a", true), ("private-encrypted-cache-a", true),
            ("presence-cache-a", true), ("cached", false), ("a-cache-b", false), ("#server-to-user-cache-", false),
        ])
    func prefixes(name: String, isCached: Bool) { #expect(ChannelName(name)?.isCached == isCached) }
}
