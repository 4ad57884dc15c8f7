import BrokerProtocol
import Containers
import MQTT
import Signals
import Time

/// What waits for the broker. libmosquitto is given only what it can send at once.
///
/// Heartbeats go first. The rest goes in order, except that a place has only so much in the line: its excess is parked
/// and joins the end of the line as that drains. So a busy room delays a quiet one by no more than its share.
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
        /// Nil for a message that belongs to no room. All such messages share the line as if they were one more place.
        let place: Place?
        let purpose: Purpose
        let deadline: Seconds
        /// Whether it is marked with the run that sends it, which may not have begun yet.
        var takesRun = false

        var size: Int { publication.topic.utf8.count + publication.payload.count + 192 }
        var isQueued: Bool { if case .queued = purpose { true } else { false } }
        var isState: Bool { if case .state = purpose { true } else { false } }
        var isHeartbeat: Bool { if case .state(.heartbeat) = purpose { true } else { false } }
    }

    /// In bytes: one place's share of the line, and what may await acknowledgement ahead of a heartbeat.
    private static let share = 32 << 10
    private static let mostInFlight = 256 << 10

    /// While it is set, what is parked moves only on `refillLine`.
    var holdsParked = false { didSet { if !holdsParked { refillLine() } } }

    private var heartbeats = Queue<Item>()
    private var line = Queue<Item>()
    private var bytesInLine: [Place?: Int] = [:]
    private var parked: [Place?: (items: Queue<Item>, signalBytes: Int)] = [:]
    private var inFlight: [(id: Int, item: Item)] = []
    private var bytesInFlight = 0
    private(set) var waitingCount = 0
    private(set) var size = 0
    private(set) var sizeOfState = 0

    var isEmpty: Bool { waitingCount == 0 && inFlight.isEmpty }
    /// The broker answers in order, so it has this one in hand.
    var oldestInFlight: Item? { inFlight.first?.item }

    mutating func add(_ item: Item) {
        account(for: item, by: 1)
        if item.isHeartbeat {
            heartbeats.append(item)
        } else if bytesInLine[item.place] ?? 0 < Self.share, parked.isEmpty || parked[item.place] == nil {
            joinLine(item)
        } else {
            parked[item.place, default: (Queue(), 0)].items.append(item)
            if !item.isState { parked[item.place]?.signalBytes += item.size }
        }
    }

    /// The next to send, if the window has room. Follow with `sent`, unless it is not sent.
    mutating func next(window: Int, heartbeatsOnly: Bool) -> Item? {
        guard inFlight.count < window else { return nil }
        guard
            let item = heartbeats.popFirst()
                ?? (heartbeatsOnly || bytesInFlight >= Self.mostInFlight ? nil : leaveLine())
        else { return nil }
        account(for: item, by: -1)
        return item
    }

    mutating func refillLine() { for place in Array(parked.keys) { refillLine(from: place) } }

    mutating func sent(_ item: Item, id: Int) {
        inFlight.append((id, item))
        bytesInFlight += item.size
    }

    mutating func acknowledged(id: Int) -> Item? {
        guard let index = inFlight.firstIndex(where: { $0.id == id }) else { return nil }
        bytesInFlight -= inFlight[index].item.size
        return inFlight.remove(at: index).item
    }

    /// Makes room for a place's message by taking out the newest parked signal of one that has parked more.
    mutating func takeFromBusiest(for place: Place?) -> Item? {
        let own = parked[place]?.signalBytes ?? 0
        guard let busiest = parked.keys.max(by: { parked[$0]?.signalBytes ?? 0 < parked[$1]?.signalBytes ?? 0 }),
            parked[busiest]?.signalBytes ?? 0 > own + Self.share,
            let item = parked[busiest]?.items.removeLast(where: { !$0.isState })
        else { return nil }
        unparked(item)
        account(for: item, by: -1)
        return item
    }

    /// Takes out the first in line if it has waited too long. What is behind it is found when its turn comes.
    mutating func popExpired(at now: Seconds) -> Item? {
        guard line.first?.deadline ?? .infinity <= now, let item = leaveLine() else { return nil }
        account(for: item, by: -1)
        return item
    }

    mutating func takeAll() -> [Item] { rebuild(after: []) { _ in true } }

    /// Takes out all but what sockets sent. Of that, what was not acknowledged will be sent again.
    mutating func connectionLost() -> [Item] {
        let unacknowledged = inFlight.map(\.item)
        inFlight = []
        bytesInFlight = 0
        return rebuild(after: unacknowledged) { !$0.isQueued }
    }

    private mutating func account(for item: Item, by change: Int) {
        waitingCount += change
        size += change * item.size
        if item.isState { sizeOfState += change * item.size }
    }

    private mutating func joinLine(_ item: Item) {
        line.append(item)
        bytesInLine[item.place, default: 0] += item.size
    }

    private mutating func leaveLine() -> Item? {
        guard let item = line.popFirst() else { return nil }
        let left = (bytesInLine[item.place] ?? 0) - item.size
        bytesInLine[item.place] = left > 0 ? left : nil
        if !holdsParked && !parked.isEmpty { refillLine(from: item.place) }
        return item
    }

    private mutating func refillLine(from place: Place?) {
        while bytesInLine[place] ?? 0 < Self.share, let next = unpark(from: place) { joinLine(next) }
    }

    private mutating func unpark(from place: Place?) -> Item? {
        guard let item = parked[place]?.items.popFirst() else { return nil }
        unparked(item)
        return item
    }

    private mutating func unparked(_ item: Item) {
        if !item.isState { parked[item.place]?.signalBytes -= item.size }
        if parked[item.place]?.items.isEmpty == true { parked[item.place] = nil }
    }

    private mutating func rebuild(after earlier: [Item], without isTaken: (Item) -> Bool) -> [Item] {
        let all = earlier + heartbeats + line + parked.values.flatMap(\.items)
        var fresh = Outbox()
        fresh.holdsParked = holdsParked
        fresh.inFlight = inFlight
        fresh.bytesInFlight = bytesInFlight
        for item in all where !isTaken(item) { fresh.add(item) }
        self = fresh
        return all.filter(isTaken)
    }
}
