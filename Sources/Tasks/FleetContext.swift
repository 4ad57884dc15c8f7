import BrokerProtocol
import MQTT
import Net
import Rooms
import Signals
import Telemetry
import Time

/// What every task of the fleets works with.
package final class FleetContext {
    /// A gateway that leads this soon after it was first ready has followed no other.
    private static let start: Seconds = 5

    package var otherBroker: (_ name: String) -> (any RemoteClient)? = { _ in nil }
    /// For posts to URLs. A simulation has none.
    package var loop: EventLoop?
    var settings = FleetSettings()
    var readySince = Seconds.infinity
    /// By the name of each input that is at work, for the one that a reload puts in its place.
    var inputClaims: [String: InputClaims] = [:]
    unowned let hub: Hub
    /// Of our own broker.
    let client: any MQTTClient
    let topics: Topics
    let retained: any SignalTopics
    /// Says whether our own broker has room for bulk work.
    let backpressure: Backpressure
    let log: Log
    let metrics: Metrics
    let inputCounts: InputCounts
    let notes: RetainedTable<NoteRecord>

    package init(hub: Hub, client: any MQTTClient, node: Node, log: Log, metrics: Metrics) {
        self.hub = hub
        self.client = client
        self.log = log
        self.metrics = metrics
        topics = node.topics
        retained = node
        backpressure = node.backpressure
        inputCounts = InputCounts(metrics)
        notes = hub.tables.table(of: NoteRecord.self)
    }

    var now: Seconds { hub.scheduler.now }
    var wall: Timestamp { hub.scheduler.wall }

    /// Nobody may have been listening to the devices until just now.
    var hasJustStarted: Bool { now < readySince + Self.start }

    /// Nil stands for our own.
    func client(of broker: String?) -> (any MQTTClient)? {
        guard let broker else { return client }
        return otherBroker(broker)
    }

    /// A leader has always loaded the rooms.
    func state(of room: RoomName) -> RoomState? { hub.state(of: .room(room)) }
}
