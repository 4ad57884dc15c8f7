import MQTT
import Rooms
import Webhooks

/// Inputs, outputs, room stats and Home Assistant. Each is a leader's task, and a client of the hub and of a broker.
package final class FleetTasks {
    private let context: FleetContext
    private var standby: [any ClientSubscription] = []
    /// One for all the rules of a name.
    private let inputs: LeaderTasks<[InputRule]>
    private let outputs: Outputs
    private let outputTasks: LeaderTasks<[OutputRule]>
    private let homeAssistant: LeaderTasks<HomeAssistantSettings>

    package init(settings: FleetSettings, context: FleetContext) {
        self.context = context
        let hub = context.hub
        hub.onceReady { context.readySince = context.now }
        inputs = hub.whileLeading([]) { Input($0, context: context) }
        let outputs = Outputs(context)
        self.outputs = outputs
        let looseEnds = LooseEnds(outputs: outputs, context: context)
        hub.observeAll(looseEnds)
        outputTasks = hub.whileLeading([]) {
            OutputTask($0, outputs: outputs, missedLeavings: looseEnds.takeLeavings(), context: context)
        }
        homeAssistant = hub.whileLeading([]) { HomeAssistant($0, context: context) }
        apply(settings)
        hub.onHandoverExpected = { [weak self] in self?.standBy() }
        hub.whileLeading { [unowned self] in
            // The inputs have subscriptions of their own by now.
            standDown()
            let feed = StatsFeed(outputs: outputs, busyRooms: looseEnds.takeBusyRooms(), context: context)
            return RoomStats(context, feed: feed)
        }
    }

    package var hasUnsentPosts: Bool { outputs.senders.contains { $0.unsentCount > 0 } }

    package func hurryPosts() { for sender in outputs.senders { sender.hurry() } }

    package func giveUpUnsentPosts() { for sender in outputs.senders { sender.reportUnsent(while: "stopping") } }

    /// Subscribes ahead of the inputs, so that their first message is the one after the last leader's last.
    private func standBy() {
        standDown()
        standby = context.settings.filters(on: nil).map { context.client.subscribe(to: $0) { _ in } }
    }

    private func standDown() {
        for subscription in standby { subscription.cancel() }
        standby = []
    }

    package func apply(_ settings: FleetSettings) {
        context.settings = settings
        let byName = settings.inputsByName
        context.inputCounts.keep(Set(byName.map(\.key)))
        inputs.rules = byName.map(\.value)
        outputs.apply(settings.outputs)
        outputTasks.rules = settings.outputs.isEmpty ? [] : [settings.outputs]
        homeAssistant.rules = settings.homeAssistant.map { [$0] } ?? []
    }
}
