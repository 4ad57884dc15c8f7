import Containers

/// Work that grows with a room or a table, done a step at a time over as many turns as it takes. Its jobs take turns.
///
/// The world goes on between two steps, so each must look at how things are when it runs.
package final class SlicedWork {
    /// A bare closure would gain a wrapper each time that it left a generic queue and joined it again.
    private struct Job { let step: () -> Bool }

    /// Runs each step that was put off, for an owner that has something to do before and after.
    package var surround: (() -> Void) -> Void = { $0() }

    private let activity: Activity
    private let scheduler: any Scheduler
    private let backpressure: Backpressure?
    private var jobs = Queue<Job>()
    /// With the scheduler, or held back.
    package private(set) var isUnderWay = false
    /// Steps that may be taken in spite of the backpressure.
    private var allowance = 0
    private var cancellations = 0

    /// With backpressure, the work waits while that has no room.
    package init(_ activity: Activity, on scheduler: any Scheduler, backpressure: Backpressure? = nil) {
        self.activity = activity
        self.scheduler = scheduler
        self.backpressure = backpressure
    }

    package var isEmpty: Bool { jobs.isEmpty }

    /// The first few are done before it returns.
    package func forEach<Items: Sequence>(_ items: Items, _ body: @escaping (Items.Element) -> Void) {
        var rest = items.makeIterator()
        drain(next: { rest.next() }, body)
    }

    /// Takes items until there are none. The first few are done before it returns.
    package func drain<Item>(next: @escaping () -> Item?, _ body: @escaping (Item) -> Void) {
        drain {
            guard let item = next() else { return false }
            body(item)
            return true
        }
    }

    /// Takes steps until one says that there was nothing to do. The first few are taken before it returns.
    package func drain(_ step: @escaping () -> Bool) {
        for _ in 0..<scheduler.itemsAtOnce where backpressure?.hasRoom != false {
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
        if let backpressure, !backpressure.hasRoom, !jobs.isEmpty {
            guard allowance > 0 else {
                backpressure.waiting.append(self)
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
