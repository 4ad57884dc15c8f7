import Containers

/// Work that grows with a room or a table, done a step at a time over as many turns as it takes. Its jobs take turns.
///
/// The world goes on between two steps, so each must look at how things are when it runs.
package final class Chores {
    /// A bare closure would gain a wrapper each time that it left a generic queue and joined it again.
    private struct Job { let step: () -> Bool }

    /// Runs each step that was put off, for an owner that has something to do before and after.
    package var surround: (() -> Void) -> Void = { $0() }

    private let activity: Activity
    private let scheduler: any Scheduler
    private let gate: Gate?
    private var jobs = Queue<Job>()
    /// With the scheduler, or waiting at the gate.
    package private(set) var isUnderWay = false
    /// Steps that may be taken though the gate is closed.
    private var allowance = 0
    private var cancellations = 0

    /// With a gate, the work waits while that is closed.
    package init(_ activity: Activity, on scheduler: any Scheduler, gate: Gate? = nil) {
        self.activity = activity
        self.scheduler = scheduler
        self.gate = gate
    }

    package var isEmpty: Bool { jobs.isEmpty }

    /// The first few are done before it returns.
    package func forEach<Items: Sequence>(_ items: Items, _ body: @escaping (Items.Element) -> Void) {
        var rest = items.makeIterator()
        drain { rest.next().map(body) != nil }
    }

    /// Takes steps until one says that there was nothing to do. The first few are taken before it returns.
    package func drain(_ step: @escaping () -> Bool) {
        for _ in 0..<scheduler.itemsAtOnce where gate?.isOpen != false {
            guard step() else { return }
        }
        repeatedly(step)
    }

    /// Never from within the call.
    package func later(_ work: @escaping () -> Void) {
        repeatedly {
            work()
            return false
        }
    }

    /// Until it says that there is no more to do, and never from within the call.
    package func repeatedly(_ step: @escaping () -> Bool) {
        jobs.append(Job(step: step))
        guard !isUnderWay else { return }
        isUnderWay = true
        resume(allowing: 0)
    }

    package func cancelAll() {
        jobs = Queue()
        cancellations += 1
    }

    func resume(allowing steps: Int) {
        allowance = steps
        scheduler.inSlices(activity, takeStep)
    }

    private func takeStep() -> Bool {
        if let gate, !gate.isOpen, !jobs.isEmpty {
            guard allowance > 0 else {
                gate.waiting.append(self)
                return false
            }
            allowance -= 1
        }
        if let job = jobs.popFirst() {
            let before = cancellations
            var hasMore = false
            surround { hasMore = job.step() }
            if hasMore && cancellations == before { jobs.append(job) }
        }
        isUnderWay = !jobs.isEmpty
        return isUnderWay
    }
}

/// Holds chores back while whatever takes their output is behind.
package final class Gate {
    package var isOpen = true { didSet { if isOpen && !oldValue { letThrough(steps: 0) } } }
    var waiting: [Chores] = []

    package init() {}

    /// So that a gate that is never open starves nobody.
    package func letThrough(steps: Int) {
        let resumed = waiting
        waiting = []
        for chores in resumed { chores.resume(allowing: steps) }
    }
}
