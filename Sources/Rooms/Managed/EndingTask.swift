import Containers
import JSON
import MQTT
import Signals
import Text
import Time

/// Sees each managed room that has ended through the phases of its `OpeningRecord`, from whichever the last leader reached.
final class EndingTask: LeaderTask {
    /// How long to wait after another gateway has changed an opening, so that the rest of what it writes or restores
    /// can arrive.
    private static let settling: Seconds = 5
    /// The delay before a second sweep. By then the room's devices have heard of its end, and the sweep finds whatever
    /// they retained as they left.
    private static let secondSweep: Seconds = 10

    private unowned let hub: Hub
    private let slicedWork: SlicedWork
    private var doubted = Deadlines<RoomName>()
    private var swept = Deadlines<RoomName>()
    /// Those whose next phase has been begun.
    private var underWay: Set<RoomName> = []
    private var hasStopped = false

    private init(_ hub: Hub) {
        self.hub = hub
        slicedWork = hub.pacedWork()
        reviewAll()
    }

    static func install(in hub: Hub) {
        hub.feed.afterEnding = { [unowned hub] in hub.managed.task?.tasksHaveHeard(of: $0) }
        hub.whileLeading { [unowned hub] in
            let task = EndingTask(hub)
            hub.managed.task = task
            return task
        }
    }

    private var managed: ManagedRooms { hub.managed }

    func tick() {
        slicedWork.drain(next: { [self] in doubted.popExpired(at: hub.scheduler.now) }, review)
        slicedWork.drain(next: { [self] in swept.popExpired(at: hub.scheduler.now) }, { [self] in sweep($0) {} })
    }

    func stop(because reason: LeaderTaskEnd) {
        hasStopped = true
        managed.task = nil
        slicedWork.cancelAll()
    }

    func reviewAll() {
        slicedWork.forEach([managed.settings.walkKeys(), managed.openings.walkKeys()].joined()) { [self] room in
            // The other tasks may not have started yet.
            if managed.openings[room]?.phase ?? .open == .open { review(room) } else { doubted.set(room, at: 0) }
        }
    }

    func doubt(_ room: RoomName) { doubted.set(room, at: hub.scheduler.now + Self.settling) }

    func review(_ room: RoomName) {
        guard !underWay.contains(room), hub.rules.isManaged(room) else { return }
        switch managed.openings[room]?.phase {
        case nil: managed.noteOpening(of: room)
        case .open: if hub.exists(room) { managed.noteOpening(of: room) } else { confirmEnd(of: room) }
        case .ending:
            guard !hub.feed.isBehind else { return doubted.set(room, at: 0) }
            underWay.insert(room)
            hub.feed.hear(.task(.roomEnded), in: .room(room))
        case .clearing(let lastStats): clear(room, saying: lastStats)
        }
    }

    /// For a room whose settings went while this gateway was not listening.
    private func confirmEnd(of room: RoomName) {
        guard !managed.unreadable.contains(room) else {
            return managed.settings.set(managed.openings[room]?.settings, for: room)
        }
        doubted.set(room, at: hub.scheduler.now + 1)
        guard hub.isSettled else { return }
        hub.backend.confirm(.record(SettingsRecord.topic(of: room))) { [self] in
            guard !hasStopped, !hub.exists(room), managed.openings[room]?.phase == .open,
                !managed.unreadable.contains(room)
            else { return }
            managed.close(room)
        }
    }

    private func tasksHaveHeard(of room: RoomName) {
        guard var opening = managed.openings[room] else { return }
        let score = Score(totals: hub.score(of: room).totals)
        let counts = score.fields(withTotals: hub.rules.audience(of: room).keepsTotals).fields
        let lastStats = JSONObject(fields: [.init("room", room.json)] + counts + [.init("ended", .bool(true))])
        opening.phase = .clearing(lastStats: lastStats)
        hub.erasures.eraseTracks(in: room)
        // The last stats are recorded before the totals are deleted. Otherwise the next leader could report the room's
        // end again, with no totals.
        managed.openings.set(opening, for: room, pace: .always)
        hub.totals.set(nil, for: room, pace: .always)
        clear(room, saying: lastStats)
    }

    private func clear(_ room: RoomName, saying lastStats: JSONObject) {
        underWay.insert(room)
        sweep(room) { [self] in
            hub.backend.retain(Publication(RoomTopic.ended(room), lastStats.encoded()), in: nil, then: nil)
            managed.openings.set(nil, for: room, pace: .always)
            underWay.remove(room)
            swept.set(room, at: hub.scheduler.now + Self.secondSweep)
            managed.noteOpening(of: room)
        }
    }

    /// Only the broker knows all that devices have retained.
    private func sweep(_ room: RoomName, then finish: @escaping () -> Void) {
        hub.backend.survey(room, for: nil) { [self] found in
            guard !hasStopped else { return }
            var rest = found.lazy.map(\.topic).makeIterator()
            slicedWork.drain { [self] in
                guard let topic = rest.next() else {
                    finish()
                    return false
                }
                if isLeftOver(topic, in: room) { hub.backend.retain(.deletion(of: topic), in: nil, then: nil) }
                return true
            }
        }
    }

    /// A room that has been made again keeps all but the claims and positions that it has not heard itself.
    private func isLeftOver(_ topic: String, in room: RoomName) -> Bool {
        guard hub.exists(room) else {
            return topic != SettingsRecord.topic(of: room) && topic != OpeningRecord.topic(of: room)
        }
        let levels = topic.fields(separatedBy: "/")
        guard levels.count > 2, let user = UserID(TopicLevel.unescape(levels[2])) else { return false }
        return switch Signal.Kind(rawValue: levels[1]) {
        case .presence:
            hub.state(of: .room(room))?.isMember(user) == false && hub.sanction(on: user, in: .room(room)) == nil
        case .location: hub.backend.lastPosition(of: RoomUser(user, in: room)) == nil
        case .like, .reaction, nil: false
        }
    }
}
