import CEvent
import Time

/// A libevent event that lasts as long as its owner holds it.
package class LoopEvent {
    private let loop: EventLoop
    private let activity: Activity
    private let handler: () -> Void
    fileprivate var event: OpaquePointer?

    fileprivate init(_ loop: EventLoop, source: Int32, kind: Int32, activity: Activity, handler: @escaping () -> Void) {
        self.loop = loop
        self.activity = activity
        self.handler = handler
        let fire: event_callback_fn = { _, _, context in
            guard let context else { return }
            // The handler may well drop the last other reference to its event.
            withExtendedLifetime(Unmanaged<LoopEvent>.fromOpaque(context).takeUnretainedValue()) {
                $0.loop.perform($0.activity, $0.handler)
            }
        }
        event = event_new(loop.base, source, Int16(kind), fire, Unmanaged.passUnretained(self).toOpaque())
    }

    deinit { event_free(event) }

    package func stop() { event_del(event) }
}

/// Fires once for each `start`. Capture its owner weakly or unowned.
package final class Timer: LoopEvent {
    package init(_ loop: EventLoop, handler: @escaping () -> Void) {
        super.init(loop, source: -1, kind: 0, activity: .timers, handler: handler)
    }

    /// Replaces any earlier deadline.
    package func start(after delay: Seconds) {
        let microseconds = Int(min(max(delay, 0), 1e9) * 1e6)
        var interval = timeval(tv_sec: microseconds / 1_000_000, tv_usec: microseconds % 1_000_000)
        event_add(event, &interval)
    }

    package var isRunning: Bool { event_pending(event, Int16(EV_TIMEOUT), nil) != 0 }
}

/// Fires on every turn in which a descriptor is ready, between `start` and `stop`.
package final class DescriptorWatcher: LoopEvent {
    package enum Readiness { case readable, writable }

    package init(
        _ loop: EventLoop, descriptor: Int32, until readiness: Readiness, for activity: Activity,
        handler: @escaping () -> Void
    ) {
        let kind = readiness == .readable ? EV_READ : EV_WRITE
        super.init(loop, source: descriptor, kind: kind | EV_PERSIST, activity: activity, handler: handler)
    }

    package func start() { event_add(event, nil) }
}

package final class SignalWatcher: LoopEvent {
    package init(_ loop: EventLoop, signal: Int32, handler: @escaping () -> Void) {
        super.init(loop, source: signal, kind: EV_SIGNAL | EV_PERSIST, activity: .control, handler: handler)
        event_add(event, nil)
    }
}
