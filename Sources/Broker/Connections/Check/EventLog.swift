import Net
import Time

/// How long a check waits for the broker.
enum Patience {
    static let usual: Seconds = 3
    /// A connection has a deadline of its own for each address.
    static let toConnect: Seconds = 30
}

/// Gathers a connection's events, so that a check can be written as one step after another.
final class EventLog<Event> {
    private let loop: EventLoop
    private var events: [Event] = []

    init(loop: EventLoop) { self.loop = loop }

    func add(_ event: Event) {
        events.append(event)
        loop.stop()
    }

    func clear() { events = [] }

    /// Runs the loop until an event matches, and takes that one out. Nil if none has in time.
    func take<Match>(within patience: Seconds = Patience.usual, _ match: (Event) -> Match?) -> Match? {
        let timer = Timer(loop, handler: loop.stop)
        timer.start(after: patience)
        var checked = 0
        while true {
            for index in checked..<events.count {
                guard let found = match(events[index]) else { continue }
                events.remove(at: index)
                return found
            }
            guard timer.isRunning else { return nil }
            checked = events.count
            loop.run()
        }
    }

    func pause(for time: Seconds) { _ = take(within: time) { _ in Never?.none } }
}
