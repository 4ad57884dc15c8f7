import MQTT
import Rooms
import Signals
import Testing
import Text
import Time

@testable import Pusher

@Suite("Records, by way of Pusher's cache") struct DoorRecordTests {
    private func yaml(_ keys: String = "") -> String { "pusher: { app_id: 1, key: k, secret: s, \(keys) }" }

    private func trigger(_ data: String, on channel: String = "cache-a", _ gateway: MemoryGateway) {
        gateway.backend.announce(
            .doorEvent(DoorEvent(address: DoorAddress(.pusher, channel), name: "e", payload: Bytes(data))))
    }

    private func record(_ data: String, on channel: String = "cache-a", lifetime: Int? = nil) -> DoorRecord {
        DoorRecord(
            address: DoorAddress(.pusher, channel), path: ["cache"], payload: Bytes("e\n" + data), lifetime: lifetime)
    }

    private func cached(_ gateway: MemoryGateway, on channel: String = "cache-a") -> String? {
        gateway.settle()
        return gateway.hub.state(of: .door(DoorAddress(.pusher, channel)))?.cachedEvent(on: .named(channel))?.event.data
    }

    @Test(
        "A record is kept for 30 minutes, or what it has left",
        arguments: [(5, 5), (nil, 1800), (9999, 1800)] as [(Int?, Seconds)])
    func lifetime(given: Int?, kept: Seconds) throws {
        let gateway = try MemoryGateway(yaml())
        gateway.backend.retain(record("1", lifetime: given))
        gateway.settle()
        gateway.advance(by: kept - 0.25)
        #expect(cached(gateway) == "1")
        gateway.advance(by: 0.25)
        #expect(cached(gateway) == nil && gateway.hub.recordIndex(of: "cache", at: .pusher)?.bytes == 0)
    }

    @Test("The record of an earlier event does not replace a later one, and the broker ends with the last")
    func lateRecord() throws {
        let gateway = try MemoryGateway(yaml())
        for data in ["1", "2", "3"] { trigger(data, gateway) }
        #expect(cached(gateway) == "3")
        #expect(gateway.backend.written.count { $0.topic.ends(with: "/cache") } == 2)
        #expect(gateway.backend.records == [record("3", lifetime: 1800)])
    }

    @Test("Nor does it on a follower, until the later one's is overdue")
    func lateRecordOnFollower() throws {
        let gateway = try MemoryGateway(yaml(), standing: .following)
        for data in ["1", "2"] { trigger(data, gateway) }
        gateway.backend.retain(record("1"), by: .anotherRun)
        #expect(cached(gateway) == "2")
        gateway.advance(by: 3)
        gateway.backend.retain(record("3"), by: .anotherRun)
        #expect(cached(gateway) == "3")
    }

    @Test("An event that no leader retains is kept for its 30 minutes all the same")
    func neverRetained() throws {
        let gateway = try MemoryGateway(yaml(), standing: .following)
        trigger("1", gateway)
        gateway.settle()
        gateway.advance(by: 1799)
        #expect(cached(gateway) == "1")
        gateway.advance(by: 1)
        #expect(gateway.hub.recordIndex(of: "cache", at: .pusher)?.bytes == 0)
    }

    @Test("A write that is lost does not hold up a busy channel's next ones")
    func lostWrite() throws {
        let gateway = try MemoryGateway(yaml())
        gateway.backend.losesWrites = true
        trigger("lost", gateway)
        gateway.settle()
        gateway.backend.losesWrites = false
        for data in ["1", "2", "3"] {
            trigger(data, gateway)
            gateway.settle()
            gateway.advance(by: 1)
        }
        #expect(gateway.backend.records.map(\.payload) == [record("3").payload])
    }

    @Test("A record that has expired is deleted from the broker")
    func expiredOnBroker() throws {
        let gateway = try MemoryGateway(yaml())
        gateway.backend.retain(record("1", lifetime: 5))
        gateway.settle()
        gateway.advance(by: 6)
        #expect(gateway.backend.records == [])
    }

    @Test("On a follower, the copy of an event that was evicted ahead of it evicts nothing")
    func evictedEarly() throws {
        let gateway = try MemoryGateway(yaml("cached_channels: 1"), standing: .following)
        for channel in ["cache-a", "cache-b"] { trigger("1", on: channel, gateway) }
        gateway.backend.retain(record("1", on: "cache-a", lifetime: 1800), by: .anotherRun)
        #expect(cached(gateway, on: "cache-a") == nil && cached(gateway, on: "cache-b") == "1")
    }

    @Test("A follower writes nothing, and retains what nobody has once it leads")
    func handover() throws {
        let gateway = try MemoryGateway(yaml(), standing: .following)
        trigger("1", gateway)
        #expect(cached(gateway) == "1" && gateway.backend.records == [])
        gateway.become(.leading)
        #expect(gateway.backend.records == [record("1", lifetime: 1800)])
    }

    @Test(
        "Over either limit exactly the oldest go, though their records come back later",
        arguments: ["cached_channels: 10", "cache_size: 110"])
    func eviction(limit: String) throws {
        let gateway = try MemoryGateway(yaml(limit))
        for number in 10..<40 { trigger("1", on: "cache-\(number)", gateway) }
        #expect((10..<40).filter { cached(gateway, on: "cache-\($0)") != nil } == Array(30..<40))
        #expect(gateway.backend.records.map(\.address.name) == (30..<40).map { "cache-\($0)" })
    }

    @Test("Of replayed records, the one with the least time left is the oldest")
    func replayOrder() throws {
        let gateway = try MemoryGateway(yaml("cached_channels: 1"), standing: .following)
        gateway.backend.retain(record("new", on: "cache-a", lifetime: 1700))
        gateway.backend.retain(record("old", on: "cache-b", lifetime: 100))
        #expect(cached(gateway, on: "cache-a") == "new" && cached(gateway, on: "cache-b") == nil)
    }

    @Test("A record moves with its channel when a reload gives that to a room")
    func newHome() throws {
        let gateway = try MemoryGateway(yaml())
        trigger("1", gateway)
        gateway.settle()
        try gateway.reload(yaml() + "\nrooms: { lobby: { pusher: { likes: cache-a } } }")
        #expect(gateway.hub.state(of: .room(.lobby))?.cachedEvent(on: .named("cache-a"))?.event.data == "1")
    }
}
