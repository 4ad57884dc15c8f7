import MQTT
import Signals
import Testing
import Text

@testable import BrokerConnections

@Suite("The way to the broker")
struct OutboxTests {
    private static func item(_ room: String, _ number: Int, size: Int = 100) -> Outbox.Item {
        let publication = Publication("\(room)/\(number)", Bytes(repeating: 0, count: size))
        return Outbox.Item(
            publication: publication, place: RoomName(room).map(Place.room), purpose: .queued, deadline: 10)
    }

    private static func drain(_ outbox: inout Outbox) -> [String] {
        var topics: [String] = []
        while let item = outbox.next(window: 20, heartbeatsOnly: false) { topics.append(item.publication.topic) }
        return topics
    }

    @Test("Rooms that are within their share keep one order")
    func order() {
        var outbox = Outbox()
        for (number, room) in ["a", "a", "b", "a"].enumerated() { outbox.add(Self.item(room, number)) }
        #expect(Self.drain(&outbox) == ["a/0", "a/1", "b/2", "a/3"])
    }

    @Test("A quiet room overtakes a busy one, which keeps its own order")
    func fairness() throws {
        var outbox = Outbox()
        for number in 0..<5000 { outbox.add(Self.item("busy", number)) }
        outbox.add(Self.item("quiet", 0))
        let sent = Self.drain(&outbox)
        #expect(try #require(sent.firstIndex(of: "quiet/0")) < 150)
        #expect(sent.filter { $0 != "quiet/0" } == (0..<5000).map { "busy/\($0)" })
        #expect(outbox.isEmpty && outbox.size == 0)
    }

    @Test("What is parked can be held back, and keeps its order")
    func holding() {
        var outbox = Outbox()
        outbox.holdsParked = true
        for number in 0..<1000 { outbox.add(Self.item("busy", number)) }
        let first = Self.drain(&outbox)
        outbox.add(Self.item("busy", 1000))
        outbox.add(Self.item("quiet", 0))
        #expect(first.count < 150 && Self.drain(&outbox) == ["quiet/0"])
        outbox.holdsParked = false
        #expect(first + Self.drain(&outbox) == (0...1000).map { "busy/\($0)" })
    }

    @Test("Large messages fill the window by their bytes, and a heartbeat still passes")
    func window() {
        var outbox = Outbox()
        for number in 0..<400 { outbox.add(Self.item("busy", number, size: 65_536)) }
        var sent = 0
        while let item = outbox.next(window: 256, heartbeatsOnly: false) {
            sent += 1
            outbox.sent(item, id: sent)
        }
        #expect(sent == 4)
        outbox.add(
            Outbox.Item(
                publication: Publication("beat", []), place: nil, purpose: .state(.heartbeat(sentAt: 0)),
                deadline: .infinity))
        #expect(outbox.next(window: 256, heartbeatsOnly: false)?.publication.topic == "beat")
    }

    @Test("Only a busier room makes way when the outbox is full")
    func displacing() {
        var outbox = Outbox()
        let claim = Outbox.Item(
            publication: Publication("claim", []), place: Self.item("busy", 0).place, purpose: .state(nil),
            deadline: .infinity)
        for number in 0..<5000 {
            outbox.add(claim)
            outbox.add(Self.item("busy", number))
            outbox.add(claim)
        }
        #expect(outbox.takeFromBusiest(for: Self.item("busy", 0).place) == nil)
        #expect(
            outbox.takeFromBusiest(for: Self.item("quiet", 0).place)?.publication.topic.begins(with: "busy/") == true)
    }
}
