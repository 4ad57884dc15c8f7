import BrokerProtocol
import Rooms
import Signals
import Time

/// Writes `<root>/<room>/stats` once a second while anything changes. Every like is counted in exactly one message.
final class RoomStats: LeaderTask, RoomObserver {
    private static let namedEmoji = 500

    private let context: FleetContext
    private let table: RetainedTable<StatsRecord>
    private let feed: StatsFeed
    private let slicedWork: SlicedWork
    /// The rooms to look at when this second ends.
    private var current: [RoomName: Tally] = [:]
    private var nextSecond: Seconds

    init(_ context: FleetContext, table: RetainedTable<StatsRecord>, feed: StatsFeed) {
        self.context = context
        self.table = table
        self.feed = feed
        nextSecond = context.now + 1
        slicedWork = context.hub.pacedWork()
        findRooms()
    }

    /// Looks at every room that has stats, or had.
    func findRooms() {
        feed.startOver()
        let hub = context.hub
        let known = [
            AnySequence(feed.walkRooms()), AnySequence(hub.walkRoomNames()), AnySequence(hub.roomsWithViewers),
            AnySequence(table.walkKeys()),
        ]
        var found: Set<RoomName> = []
        slicedWork.forEach(known.joined()) { [self] room in
            guard found.insert(room).inserted else { return }
            guard !hub.isOver(room) else { return feed.forget(room) }
            feed.found(room, isChanging: current[room] != nil)
            lookAt(room)
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room else { return }
        switch event {
        case .like(let signal, _), .reaction(let signal, _):
            lookAt(room)
            let listed = signal.kind == .reaction ? context.hub.rules.audience(of: room).allowed : nil
            current[room]?.count(signal, listed: listed)
        case .joined, .left, .subscribers: lookAt(room)
        case .task(.roomEnded):
            if current[room]?.isEmpty == false { endSecond(in: room) }
            current[room] = nil
            table.set(nil, for: room)
            feed.roomEnded(room)
        case .moved, .positionEnded, .doorEvent, .record, .stats, .zone, .seen, .announcement, .task: break
        }
    }

    /// Something that its stats show has changed.
    func lookAt(_ room: RoomName) {
        guard current[room] == nil, current.count < 2 * context.settings.limits.rooms, !context.hub.isOver(room) else {
            return
        }
        current[room] = Tally(emojiLimit: Self.namedEmoji)
    }

    /// Another gateway has changed the outputs' last word on it.
    func doubt(_ room: RoomName) {
        lookAt(room)
        if current[room] != nil { feed.doubt(room) }
    }

    func tick() {
        feed.tick()
        if feed.hasBrokerReturned { findRooms() }
        // Half a tick early is nearer the mark than half a tick late.
        guard context.now >= nextSecond - Timing.tick / 2, slicedWork.isEmpty else { return }
        nextSecond = max(nextSecond + 1, context.now + 0.5)
        slicedWork.forEach(Array(current.keys), endSecond)
    }

    /// Twice, since there may be no next leader to say that a busy second is over.
    func endSecondsEarly() { for _ in 0..<2 { Array(current.keys).forEach(endSecond) } }

    func stop(because reason: LeaderTaskEnd) {
        slicedWork.cancelAll()
        endSecondsEarly()
        feed.stop()
        guard reason == .shutdown, !context.hub.hasSuccessor else { return }
        for room in Array(table.walkKeys()) { table.set(nil, for: room) }
    }

    private func endSecond(in room: RoomName) {
        guard let tally = current.removeValue(forKey: room), !context.hub.isOver(room) else { return }
        feed.secondEnded(in: room, with: tally)
        let stats = StatsRecord.Value(members: context.state(of: room)?.memberCount ?? 0, recent: tally)
        let last = table[room] ?? StatsRecord.Value(members: 0, recent: Tally())
        if !stats.isQuiet || stats != last { table.set(stats, for: room, pace: .always) }
        // A busy second is followed by another message, if only to say that it is over.
        if !stats.isQuiet { lookAt(room) }
    }
}
