import MQTT
import Presence
import Time

/// What waits for the broker, in order and within a bound. libmosquitto is given only what it can send at once.
struct Outbox {
    struct Item {
        enum Purpose {
            /// Never outlives its run.
            case state(Receipt?)
            /// A socket's: may wait for the next run.
            case queued
            /// An HTTP request's: the number of whoever is waiting for the answer.
            case confirmed(Int)
        }

        let publication: Publication
        let purpose: Purpose
        let deadline: Seconds
        /// Whether it is marked with the run that sends it, which may not have begun yet.
        var takesRun = false

        var size: Int { publication.topic.utf8.count + publication.payload.count + 192 }

        var isQueued: Bool { if case .queued = purpose { true } else { false } }
    }

    private var urgent: [Item] = []
    private var waiting: ArraySlice<Item> = []
    private var inFlight: [(id: Int, item: Item)] = []
    private(set) var size = 0

    var isEmpty: Bool { waitingCount == 0 && inFlight.isEmpty }
    var waitingCount: Int { urgent.count + waiting.count }

    mutating func add(_ item: Item, isUrgent: Bool = false) {
        size += item.size
        if isUrgent { urgent.append(item) } else { waiting.append(item) }
    }

    /// The next to send, if the window has room. Follow with `sent`, unless it is not sent.
    mutating func next(window: Int, urgentOnly: Bool) -> Item? {
        guard inFlight.count < window else { return nil }
        guard let item = urgent.isEmpty ? (urgentOnly ? nil : waiting.popFirst()) : urgent.removeFirst() else {
            return nil
        }
        size -= item.size
        // A slice keeps what was taken from it.
        if waiting.startIndex > max(waiting.count, 256) { waiting = Array(waiting)[...] }
        return item
    }

    mutating func sent(_ item: Item, id: Int) { inFlight.append((id, item)) }

    mutating func acknowledged(id: Int) -> Item? {
        inFlight.firstIndex { $0.id == id }.map { inFlight.remove(at: $0).item }
    }

    /// Takes out what has waited too long.
    mutating func takeExpired(at now: Seconds) -> [Item] {
        guard waiting.contains(where: { $0.deadline <= now }) else { return [] }
        return take { $0.deadline <= now }
    }

    /// Takes out all but what sockets sent. Of that, what was not acknowledged will be sent again.
    mutating func connectionLost() -> [Item] {
        waiting = (inFlight.map(\.item) + urgent + waiting)[...]
        (inFlight, urgent) = ([], [])
        return take { !$0.isQueued }
    }

    private mutating func take(where isTaken: (Item) -> Bool) -> [Item] {
        let taken = waiting.filter(isTaken)
        waiting = waiting.filter { !isTaken($0) }[...]
        size = (urgent + waiting).reduce(0) { $0 + $1.size }
        return taken
    }
}
