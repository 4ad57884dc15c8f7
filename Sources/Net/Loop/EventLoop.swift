import CEvent
import Glibc
import Time

/// The one thread's loop. A turn runs every event that is ready, then the work that those put off.
package final class EventLoop: Scheduler {
    let base: OpaquePointer
    private let started = Clock.monotonic
    private var postponed: [() -> Void] = []
    private var isStopped = false

    package init() {
        guard let base = event_base_new() else { fatalError("libevent could not create its loop") }
        self.base = base
        // A write to a socket that its peer has closed must fail, not end the process.
        signal(SIGPIPE, SIG_IGN)
    }

    deinit { event_base_free(base) }

    /// Seconds since the loop was made.
    package var now: Seconds { Clock.monotonic - started }

    package var wall: Timestamp { Clock.wall }

    package func atEndOfTurn(_ work: @escaping () -> Void) { postponed.append(work) }

    package func run() {
        isStopped = false
        finishTurn()
        while !isStopped {
            event_base_loop(base, EVLOOP_ONCE)
            finishTurn()
        }
    }

    package func stop() { isStopped = true }

    func finishTurn() {
        while !postponed.isEmpty {
            let batch = postponed
            postponed = []
            for work in batch { work() }
        }
    }
}
