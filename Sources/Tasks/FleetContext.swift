import BrokerProtocol
import MQTT
import Posts
import Rooms
import Signals
import Telemetry
import Text
import Time
import Webhooks

/// What every task of the fleets works with.
package final class FleetContext {
    package var otherBroker: (_ name: String) -> (any RemoteClient)? = { _ in nil }
    /// Makes what posts to one URL.
    package var makePoster: (() -> any HTTPPoster)?
    package let posts: PostOffice
    var settings = FleetSettings()
    /// Those that are at work, by name.
    var inputs: [String: Input] = [:]
    unowned let hub: Hub
    /// Of our own broker.
    let client: any MQTTClient
    let topics: Topics
    let log: Log
    let metrics: Metrics
    let inputCounts: InputCounts
    let notes: RetainedTable<NoteRecord>

    package init(hub: Hub, client: any MQTTClient, topics: Topics, log: Log, metrics: Metrics) {
        self.hub = hub
        self.client = client
        self.log = log
        self.metrics = metrics
        self.topics = topics
        posts = PostOffice(hub: hub, log: log, metrics: metrics)
        inputCounts = InputCounts(metrics)
        notes = hub.tables.table(of: NoteRecord.self)
    }

    var now: Seconds { hub.scheduler.now }
    var wall: Timestamp { hub.scheduler.wall }

    /// Says whether our own broker has room for bulk work.
    var backpressure: Backpressure { hub.backpressure }

    /// For how long nobody may have been listening to the devices on a broker.
    func timeUnheard(on broker: String?) -> Seconds {
        client(of: broker)?.heardUntil.map { max(wall.seconds - $0.seconds, 0) } ?? .infinity
    }

    /// Nil stands for our own.
    func client(of broker: String?) -> (any MQTTClient)? {
        guard let broker else { return client }
        return otherBroker(broker)
    }

    /// Whether a user who goes offline still has a position.
    func keepsPosition(of key: RoomUser) -> Bool {
        hub.locationRules(in: key.room).keeps && state(of: key.room)?.position(of: key.user) != nil
    }

    /// A leader has always loaded the rooms.
    func state(of room: RoomName) -> RoomState? { hub.state(of: .room(room)) }
}
