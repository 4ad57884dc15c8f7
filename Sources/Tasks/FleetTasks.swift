import Posts
import Rooms

/// Inputs, outputs, room stats and Home Assistant. Each is a leader's task, and a client of the hub and of a broker.
package final class FleetTasks {
    private let context: FleetContext
    /// There is one task for all the rules that share a name. It is keyed by their `identity`, so it keeps running when
    /// a reload changes only their other settings.
    private let inputs: LeaderTasks<[InputRule]>
    private let outputs: Outputs
    private weak var stats: RoomStats?
    private let outputTasks: LeaderTasks<[OutputRule]>
    private let homeAssistant: LeaderTasks<HomeAssistantSettings>

    package init(settings: FleetSettings, context: FleetContext) {
        self.context = context
        let hub = context.hub
        inputs = hub.whileLeading([]) { identities in
            Input(context.settings.inputs.filter { $0.name == identities[0].name }, context: context)
        }
        let outputs = Outputs(context)
        self.outputs = outputs
        outputTasks = hub.whileLeading([]) { OutputTask($0, outputs: outputs, context: context) }
        homeAssistant = hub.whileLeading([]) { HomeAssistant($0, context: context) }
        apply(settings)
        hub.whenForgetting { [unowned context] key in for input in context.inputs.values { input.forget(key) } }
        hub.whileLeading { InputErasure(context) }
        let statsTable = hub.tables.table(of: StatsRecord.self)
        hub.tables.table(of: TotalsRecord.self).observe { [weak self] in self?.stats?.lookAt($0.key) }
        statsTable.observe { [weak self] in if $0.isForeign { self?.stats?.lookAt($0.key) } }
        outputs.saidStats.observe { [weak self] in if $0.isForeign { self?.stats?.doubt($0.key) } }
        outputs.said.observe { [weak self] in if $0.isForeign { self?.compareOutputsAgain() } }
        outputs.outlines.observe { [weak self] in if $0.isForeign { self?.compareOutputsAgain() } }
        hub.whileLeading { [unowned self] in
            let task = RoomStats(context, table: statsTable, feed: StatsFeed(outputs: outputs, context: context))
            stats = task
            return task
        }
    }

    package var posts: PostOffice { context.posts }

    /// For a gateway that is stopping, while there is still time to post them.
    package func sayLastStats() { stats?.endSecondsEarly() }

    private func compareOutputsAgain() { for case let task as OutputTask in outputTasks.tasks { task.compareAgain() } }

    package func apply(_ settings: FleetSettings) {
        let hasNewOutputs = settings.outputs != context.settings.outputs
        context.settings = settings
        let byName = settings.inputsByName
        context.hub.erasures.hasInputs = !byName.isEmpty
        context.inputCounts.keep(Set(byName.map(\.key)))
        inputs.rules = byName.map { $0.value.map(\.identity) }
        for (name, rules) in byName { context.inputs[name]?.apply(rules) }
        outputs.apply(settings.outputs)
        // Before the outputs' task has stored the new outlines.
        if hasNewOutputs, context.hub.standing == .leading { stats?.findRooms() }
        // The task runs even with no outputs, because it must clear up what earlier ones retained.
        outputTasks.rules = [settings.outputs]
        homeAssistant.rules = settings.homeAssistant.map { [$0] } ?? []
    }
}
