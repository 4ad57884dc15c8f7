import MQTT
import Presence
import Rooms
import Signals
import Time

/// Inputs, outputs, room stats and Home Assistant. Each is a leader's task, and a client of the hub and of the broker.
package final class FleetTasks {
    private let context: FleetContext
    private let inputs: LeaderTasks<InputRule>
    private let outputs: LeaderTasks<[OutputRule]>
    private let homeAssistant: LeaderTasks<HomeAssistantSettings>

    /// `gate` is open while the client has room for bulk work.
    package init(
        settings: FleetSettings, hub: Hub, client: any MQTTClient, topics: Topics, retained: any SignalTopics,
        gate: Gate
    ) {
        let context = FleetContext(
            settings: settings, hub: hub, client: client, topics: topics, retained: retained, gate: gate)
        self.context = context
        inputs = hub.whileLeading([]) { Input($0, context: context) }
        outputs = hub.whileLeading([]) { Outputs($0, context: context) }
        hub.whileLeading { RoomStats(context) }
        homeAssistant = hub.whileLeading([]) { HomeAssistant($0, context: context) }
        apply(settings)
    }

    package func apply(_ settings: FleetSettings) {
        context.settings = settings
        inputs.rules = settings.inputs
        outputs.rules = settings.outputs.isEmpty ? [] : [settings.outputs]
        homeAssistant.rules = settings.homeAssistant.map { [$0] } ?? []
    }
}

/// What every task of the fleets works with.
final class FleetContext {
    var settings: FleetSettings
    unowned let hub: Hub
    let client: any MQTTClient
    let topics: Topics
    let retained: any SignalTopics
    let gate: Gate

    init(
        settings: FleetSettings, hub: Hub, client: any MQTTClient, topics: Topics, retained: any SignalTopics,
        gate: Gate
    ) {
        self.gate = gate
        self.settings = settings
        self.hub = hub
        self.client = client
        self.topics = topics
        self.retained = retained
    }

    var now: Seconds { hub.scheduler.now }
    var wall: Timestamp { hub.scheduler.wall }

    /// A leader has always loaded the rooms.
    func state(of room: RoomName) -> RoomState? { hub.state(of: .room(room)) }

    /// For publishing much, no faster than the broker takes it.
    func pacedChores() -> Chores { Chores(.fleets, on: hub.scheduler, gate: gate) }
}
