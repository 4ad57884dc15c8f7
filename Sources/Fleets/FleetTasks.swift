import Rooms

/// Inputs, outputs, room stats and Home Assistant. Each is a leader's task, and a client of the hub and of a broker.
package final class FleetTasks {
    private let context: FleetContext
    /// One for all the rules of a name.
    private let inputs: LeaderTasks<[InputRule]>
    private let outputs: LeaderTasks<[OutputRule]>
    private let homeAssistant: LeaderTasks<HomeAssistantSettings>

    package init(settings: FleetSettings, context: FleetContext) {
        self.context = context
        let hub = context.hub
        hub.onceReady { context.readySince = context.now }
        inputs = hub.whileLeading([]) { Input($0, context: context) }
        outputs = hub.whileLeading([]) { Outputs($0, context: context) }
        hub.whileLeading { RoomStats(context) }
        homeAssistant = hub.whileLeading([]) { HomeAssistant($0, context: context) }
        apply(settings)
    }

    package func apply(_ settings: FleetSettings) {
        context.settings = settings
        let byName = Dictionary(grouping: settings.inputs, by: \.name)
        context.inputCounts.keep(Set(byName.keys))
        inputs.rules = byName.sorted { $0.key < $1.key }.map(\.value)
        outputs.rules = settings.outputs.isEmpty ? [] : [settings.outputs]
        homeAssistant.rules = settings.homeAssistant.map { [$0] } ?? []
    }
}
