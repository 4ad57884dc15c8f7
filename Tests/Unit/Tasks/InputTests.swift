import BrokerProtocol
import JSON
import MQTT
import Rooms
import Signals
import Tasks
import Telemetry
import Testing
import Text
import Time

/// A fleet's own topics, with no broker.
private final class FleetTopics: MQTTClient {
    var heardUntil: Timestamp?
    var hasMissedNothing = false
    private final class Subscriber: ClientSubscription {
        let filter: String
        var hear: ((Publication) -> Void)?

        init(_ filter: String, hear: @escaping (Publication) -> Void) {
            self.filter = filter
            self.hear = hear
        }

        func cancel() { hear = nil }
    }

    private var subscribers: [Subscriber] = []

    func subscribe(to filter: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        let subscriber = Subscriber(filter, hear: hear)
        subscribers.append(subscriber)
        return subscriber
    }

    func publish(_ message: Publication) {
        for subscriber in subscribers where message.topic.matches(filter: subscriber.filter) {
            subscriber.hear?(message)
        }
    }

    func publishState(_ message: Publication) { publish(message) }
}

/// The inputs of a bridge.yml on a gateway in memory.
private final class Fleet {
    let gateway: MemoryGateway
    private let topics = FleetTopics()
    private let tasks: FleetTasks

    init(_ inputs: String, standing: Standing = .leading) throws {
        gateway = try MemoryGateway("inputs: [\(inputs)]", standing: standing)
        let context = FleetContext(
            hub: gateway.hub, client: topics, topics: Topics(root: "live"), log: Log { _ in }, metrics: Metrics())
        tasks = FleetTasks(settings: gateway.file.settings.fleets, context: context)
    }

    var members: [String] { gateway.hub.state(of: .room(.lobby))?.members.map(\.user.text).sorted() ?? [] }
    var pins: [String] { gateway.hub.state(of: .room(.lobby))?.positions.compactMap { $0.position?.lat.digits } ?? [] }
    var claimNames: [String] { gateway.backend.inputClaims.filter { !$0.value.isEmpty }.map(\.key) }

    var withdrawals: Int {
        gateway.backend.relayed.count { if case .withdrawal = $0 { true } else { false } }
    }

    func say(_ payload: String, on topic: String, isReplay: Bool = false) {
        topics.publish(Publication(topic, Bytes(payload), retained: isReplay))
        gateway.settle()
    }

    func move(to lat: Int, dated seconds: Seconds) {
        let time = Timestamp(milliseconds: gateway.scheduler.wall.milliseconds + Int(seconds * 1000))
        say(#"{"lat":\#(lat),"lon":2,"time":"\#(time)"}"#, on: "vans/a/gps")
    }

    func reload(_ inputs: String) throws {
        try gateway.reload("inputs: [\(inputs)]")
        tasks.apply(gateway.file.settings.fleets)
        gateway.settle()
    }
}

private func gps(_ more: String = "") -> String { "{ topic: 'vans/{user}/gps', signal: location, room: lobby\(more) }" }

private func state(_ more: String = "") -> String {
    "{ topic: 'vans/{user}/state', signal: presence, room: lobby\(more) }"
}

@Suite struct InputTests {
    @Test("A late fix moves no pin, and a wrong clock's does not silence the device")
    func lateFixes() throws {
        let fleet = try Fleet(gps())
        fleet.move(to: 1, dated: -5)
        fleet.move(to: 2, dated: -60)
        #expect(fleet.pins == ["1"])
        fleet.move(to: 3, dated: 74 * 365 * 86_400)
        fleet.move(to: 4, dated: -1)
        #expect(fleet.pins == ["4"])
    }

    @Test("A device that stands still is not published again")
    func repeats() throws {
        let fleet = try Fleet(gps())
        for _ in 0..<3 { fleet.say("1,2", on: "vans/a/gps") }
        #expect(fleet.gateway.backend.relayed.count == 1)
    }

    @Test("A device is present until it has been silent for its timeout, and a replay is no sign of life")
    func timeout() throws {
        let fleet = try Fleet(gps(", timeout: 10s"))
        fleet.say("1,2", on: "vans/a/gps")
        fleet.gateway.advance(by: 9)
        fleet.say("1,2", on: "vans/a/gps", isReplay: true)
        #expect(fleet.members == ["a"])
        fleet.gateway.advance(by: 2)
        #expect(fleet.members.isEmpty && fleet.pins.isEmpty)
    }

    @Test("Devices and their pins go with their parent, and come back with it")
    func parent() throws {
        let fleet = try Fleet(gps(", timeout: 1h, parent: hub/state"))
        fleet.say("1,2", on: "vans/a/gps")
        fleet.say("offline", on: "hub/state")
        #expect(fleet.members.isEmpty && fleet.pins.isEmpty)
        fleet.say("online", on: "hub/state")
        #expect(fleet.members == ["a"] && fleet.pins == ["1"])
    }

    @Test("A payload that is of no use is reported")
    func refusal() throws {
        let fleet = try Fleet(gps())
        fleet.say("91,200", on: "vans/a/gps")
        #expect(fleet.gateway.backend.reports.count == 1 && fleet.pins.isEmpty)
    }

    @Test("After a reload, a device has the whole of its new timeout", arguments: [5.0, 60])
    func newTimeout(timeout: Seconds) throws {
        let fleet = try Fleet(gps(", timeout: 20s"))
        fleet.say("1,2", on: "vans/a/gps")
        fleet.gateway.advance(by: 15)
        try fleet.reload(gps(", timeout: \(Int(timeout))s"))
        fleet.gateway.advance(by: timeout - 1)
        #expect(fleet.withdrawals == 0 && fleet.members == ["a"] && fleet.pins == ["1"])
        fleet.gateway.advance(by: 2)
        #expect(fleet.members.isEmpty)
    }

    @Test(
        "A reload that leaves an input's identity alone takes no device offline, then or later",
        arguments: [", quiet: 5s", ", parent: hub/state", ", values: { up: online }", ", keep: { battery: b }"])
    func otherSettings(change: String) throws {
        let fleet = try Fleet(state())
        fleet.say("online", on: "vans/a/state")
        let names = fleet.claimNames
        try fleet.reload(state(change))
        fleet.gateway.advance(by: 700)
        #expect(fleet.withdrawals == 0 && fleet.claimNames == names)
    }

    @Test("An input that is removed takes its devices with it")
    func removed() throws {
        let fleet = try Fleet(state())
        fleet.say("online", on: "vans/a/state")
        try fleet.reload(gps())
        #expect(fleet.members.isEmpty)
    }

    @Test("A new leader ends an adopted claim unless its device is heard of")
    func adoption() throws {
        let fleet = try Fleet(state(", name: vans"))
        for van in ["quiet", "talker"] { fleet.say("online", on: "vans/\(van)/state") }
        fleet.gateway.become(.following)
        fleet.gateway.become(.leading)
        fleet.say("online", on: "vans/talker/state")
        fleet.gateway.advance(by: 601)
        #expect(fleet.members == ["talker"])
    }
}
