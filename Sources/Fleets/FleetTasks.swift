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

    package init(settings: FleetSettings, hub: Hub, client: any MQTTClient, topics: Topics, retained: any SignalTopics)
    {
        let context = FleetContext(settings: settings, hub: hub, client: client, topics: topics, retained: retained)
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

    init(settings: FleetSettings, hub: Hub, client: any MQTTClient, topics: Topics, retained: any SignalTopics) {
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

    /// Every member's presence and every position.
    func forEachPresent(_ body: (Signal, RoomName) -> Void) {
        for room in hub.occupiedRooms {
            guard let state = state(of: room) else { continue }
            for signal in state.members + state.positions { body(signal, room) }
        }
    }
}
