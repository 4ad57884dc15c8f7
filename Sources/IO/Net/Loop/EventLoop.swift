import CEvent
import Containers
import Glibc
import Time

/// The one thread's loop. A turn runs every event that is ready, then what those put off, then a slice of each piece of
/// long work.
package final class EventLoop: Scheduler {
    /// A struct, since a closure in a tuple gains a wrapper each time that it passes through a generic queue.
    private struct LongWork {
        let activity: Activity
        let step: () -> Bool
    }

    /// How long one piece of long work runs in a turn.
    static let slice: Seconds = 0.004
    /// Past this, the slices that have not had their go wait for the next turn.
    private static let timeForSlices: Seconds = 0.016

    package let itemsAtOnce = 64
    /// Told of each turn that did any work.
    package var onTurn: (Turn) -> Void = { _ in }
    let base: OpaquePointer
    private(set) var turn = Turn()
    private let started: Seconds
    private var postponed: [() -> Void] = []
    private var sliced = Queue<LongWork>()
    private var isStopped = false

    /// Its clock starts at `age`.
    package init(age: Seconds = 0) {
        guard let base = event_base_new() else { fatalError("libevent could not create its loop") }
        self.base = base
        started = Clock.monotonic - age
        // A write to a socket that its peer has closed must fail, not end the process.
        signal(SIGPIPE, SIG_IGN)
        // Its failures reach us as results too, and its own lines would break a log of JSON.
        event_set_log_callback { _, _ in }
    }

    deinit { event_base_free(base) }

    package var now: Seconds { Clock.monotonic - started }

    package var wall: Timestamp { Clock.wall }

    package func atEndOfTurn(_ work: @escaping () -> Void) { postponed.append(work) }

    package func inSlices(_ activity: Activity, _ step: @escaping () -> Bool) {
        sliced.append(LongWork(activity: activity, step: step))
    }

    package func run() {
        isStopped = false
        var hasMore = finishTurn()
        while !isStopped {
            event_base_loop(base, hasMore ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE)
            hasMore = finishTurn()
        }
    }

    package func stop() { isStopped = true }

    func perform(_ activity: Activity, _ work: () -> Void) {
        let start = Clock.monotonic
        work()
        turn.add(Clock.monotonic - start, to: activity)
    }

    /// True if work is left for the next.
    func finishTurn() -> Bool {
        runPostponed()
        let deadline = Clock.monotonic + Self.timeForSlices
        var unfinished: [LongWork] = []
        while Clock.monotonic < deadline, let work = sliced.popFirst() {
            if runSlice(of: work.activity, work.step) { unfinished.append(work) }
            runPostponed()
        }
        for work in unfinished { sliced.append(work) }
        if turn.duration > 0 { onTurn(turn) }
        turn.reset()
        return !sliced.isEmpty
    }

    private func runSlice(of activity: Activity, _ step: () -> Bool) -> Bool {
        var hasMore = true
        perform(activity) {
            let deadline = Clock.monotonic + Self.slice
            repeat { hasMore = step() } while hasMore && Clock.monotonic < deadline
        }
        return hasMore
    }

    private func runPostponed() {
        while !postponed.isEmpty {
            let batch = postponed
            postponed = []
            perform(.endOfTurn) { for work in batch { work() } }
        }
    }
}

/// Where one turn's time went.
package struct Turn {
    package private(set) var duration: Seconds = 0
    package private(set) var shares: [(activity: Activity, time: Seconds)] = []

    func time(spentOn activity: Activity) -> Seconds { shares.first { $0.activity == activity }?.time ?? 0 }

    mutating func add(_ time: Seconds, to activity: Activity) {
        duration += time
        guard let index = shares.firstIndex(where: { $0.activity == activity }) else {
            return shares.append((activity, time))
        }
        shares[index].time += time
    }

    mutating func reset() {
        duration = 0
        shares.removeAll(keepingCapacity: true)
    }
}
