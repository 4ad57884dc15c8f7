import Signals

/// Work that only one gateway may do. It is made when this gateway takes the lead, from the rooms as they are then, and
/// dropped when the lead is lost. One that is also a `RoomObserver` hears every room meanwhile.
package protocol LeaderTask: AnyObject {
    /// Four times a second.
    func tick()
    func stop(because reason: LeaderTaskEnd)
}

extension LeaderTask {
    package func tick() {}
    package func stop(because reason: LeaderTaskEnd) {}
}

package enum LeaderTaskEnd: Sendable {
    case leadLost
    /// A reload has changed or removed its rule.
    case ruleGone
    /// The gateway is stopping in good order, and what is published now is still sent.
    case shutdown
}

/// The tasks of one kind, one for each rule. A task whose rule stays the same through a reload goes on undisturbed.
package final class LeaderTasks<Rule: Equatable> {
    package var rules: [Rule] { didSet { if isLeading { startMissing() } } }

    private let make: (Rule) -> any LeaderTask
    private var isLeading = false
    private var running: [(rule: Rule, task: any LeaderTask)] = []
    private var observers: [any RoomObserver] = []

    init(_ rules: [Rule], make: @escaping (Rule) -> any LeaderTask) {
        self.rules = rules
        self.make = make
    }

    package var tasks: [any LeaderTask] { running.map(\.task) }

    /// New tasks start before the old ones stop, so that a subscription which both need is never dropped.
    private func startMissing() {
        var unwanted = running
        running = rules.map { rule in
            unwanted.firstIndex { $0.rule == rule }.map { unwanted.remove(at: $0) } ?? (rule, make(rule))
        }
        observers = tasks.compactMap { $0 as? any RoomObserver }
        for old in unwanted { old.task.stop(because: .ruleGone) }
    }
}

/// `LeaderTasks` of any kind of rule.
protocol LeaderTaskGroup: RoomObserver {
    func start()
    func stop(because reason: LeaderTaskEnd)
    func tick()
}

extension LeaderTasks: LeaderTaskGroup {
    func start() {
        guard !isLeading else { return }
        isLeading = true
        startMissing()
    }

    func stop(because reason: LeaderTaskEnd) {
        let stopped = tasks
        isLeading = false
        running = []
        observers = []
        for task in stopped.reversed() { task.stop(because: reason) }
    }

    func tick() { for entry in running { entry.task.tick() } }

    package func hear(_ event: RoomEvent, in place: Place) {
        for observer in observers { observer.hear(event, in: place) }
    }
}
