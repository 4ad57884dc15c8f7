import JSON
import MQTT
import Presence
import Rooms
import Signals
import Text
import Time

/// Writes `<root>/<room>/stats` once a second while anything changes. Every like is counted in exactly one message.
final class RoomStats: LeaderTask, RoomObserver {
    private final class Second {
        var tally = Tally(emojiLimit: 500)

        var isQuiet: Bool { tally.isEmpty }
    }

    private static let lease = 60

    private let context: FleetContext
    private let feed: StatsFeed
    private let chores: Chores
    private var current: [RoomName: Second] = [:]
    /// The member count on the broker for each room whose last message had no likes or reactions; else nil.
    private var written: [RoomName: Int?] = [:]
    private var renewals = Deadlines<RoomName>()
    private var nextSecond: Seconds

    init(_ context: FleetContext, feed: StatsFeed) {
        self.context = context
        self.feed = feed
        nextSecond = context.now + 1
        chores = context.pacedChores()
        feed.namedRooms.forEach(feed.found)
        chores.forEach(context.hub.walkRoomNames()) { [self] room in
            guard current[room] == nil else { return }
            feed.found(room)
            if memberCount(of: room) > 0 { current[room] = Second() }
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room, let signal = event.signal, signal.kind != .location,
            current[room] != nil || current.count < context.settings.limits.rooms
        else { return }
        let second = current[room] ?? Second()
        current[room] = second
        second.tally.count(
            signal, listed: signal.kind == .reaction ? context.hub.rules.audience(of: room).allowed : nil)
    }

    func tick() {
        // Half a tick early is nearer the mark than half a tick late.
        guard context.now >= nextSecond - Timing.tick / 2, chores.isEmpty else { return }
        nextSecond = max(nextSecond + 1, context.now + 0.5)
        for room in renewals.takeExpired(at: context.now) {
            written[room] = nil
            if current[room] == nil && memberCount(of: room) > 0 { current[room] = Second() }
        }
        chores.forEach(feed.roomsToWatch.union(current.keys)) { [self] room in
            let second = current.removeValue(forKey: room)
            feed.secondEnded(in: room, with: second?.tally ?? Tally())
            if let second { write(second, in: room) }
        }
    }

    func stop(because reason: LeaderTaskEnd) {
        chores.cancelAll()
        for (room, second) in current { feed.secondEnded(in: room, with: second.tally) }
        feed.stop()
        for (room, second) in current where !second.isQuiet { write(second, in: room) }
        guard reason == .shutdown else { return }
        for room in written.keys { context.client.publishState(.deletion(of: topic(room))) }
    }

    private func write(_ second: Second, in room: RoomName) {
        let members = memberCount(of: room)
        guard !second.isQuiet || written[room] != members else { return }
        written[room] = .some(second.isQuiet ? members : nil)
        // A busy second is followed by another message, if only to say that it is over.
        if !second.isQuiet { current[room] = Second() }
        let stats = JSONObject(fields: [.init("members", members.json)] + second.tally.fields.fields)
        context.client.publishState(Publication(topic(room), stats.encoded(), retained: true, expiry: Self.lease))
        renewals.set(room, at: context.now + Double(Self.lease) * (members > 0 ? Timing.renewal : 1))
    }

    private func memberCount(of room: RoomName) -> Int { context.state(of: room)?.memberCount ?? 0 }

    private func topic(_ room: RoomName) -> String { context.topics.stats(room) }
}
