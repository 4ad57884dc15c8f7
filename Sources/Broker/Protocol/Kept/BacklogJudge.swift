import Containers
import MQTT
import Rooms
import Signals
import Time

/// Reads the events in messages that the hub has not judged for the tasks. The rooms are the present and these are the
/// past, so it goes only by what it has read itself, and by the rooms' rules and bans.
final class BacklogJudge {
    private unowned let hub: Hub
    private unowned let node: Node
    private var limiter = ReactionLimiter()
    private var lastFixes = ShardedDictionary<RoomUser, LastFix>()
    private var recentFixes: RecentEvents
    /// Devices whose last word was `offline`.
    private var departed: [RoomUser: Timestamp] = [:]

    init(hub: Hub, node: Node) {
        self.hub = hub
        self.node = node
        recentFixes = RecentEvents(capacity: hub.rules.limits.eventIDs)
    }

    /// The message was sent at some time after `since`. One that cannot be read has no events. One that
    /// `isStored` may be of a gateway whose key has gone with it.
    func judge(_ received: Publication, since: Timestamp, isStored: Bool, deliver: (RoomEvent, Place) -> Void) {
        do {
            let (incoming, message) = try node.inbound.read(received, wasStored: isStored)
            judge(incoming, in: message, since: since, deliver: deliver)
        } catch {
            // The listener has reported any other, or a load will.
            if isStored, !received.isRetained { node.report(error, onForeign: received.topic) }
        }
    }

    /// For the end of a backlog. What the broker retains does not show that a position has ended with its user, nor when
    /// they were last seen, unless a gateway heard them go.
    func settleDepartures(in slicedWork: SlicedWork) {
        slicedWork.forEach(departed) { [hub, node] key, time in
            guard hub.state(of: .room(key.room))?.isMember(key.user) == false else { return }
            hub.noteUnheardLeaving(of: key, from: node.occupancy.positions.table[key]?.lastFix?.location, at: time)
            node.steps.takeLater { node.occupancy.positions.userLeftUnheard(key) }
        }
        departed = [:]
    }

    private func judge(
        _ incoming: Incoming, in message: Publication, since: Timestamp, deliver: (RoomEvent, Place) -> Void
    ) {
        switch incoming {
        case .signal(let signal, let room):
            guard var cheer = hub.admitted(signal, in: room, since: since, by: &limiter) else { return }
            cheer.time = cheer.time ?? hub.feed.timeOfOldBacklog
            deliver(RoomEvent(cheer, except: message.exceptedSocket), .room(room))
        case .location(var fix, let room):
            guard isNews(&fix, in: room, message) else { return }
            fix.time = fix.time ?? hub.feed.timeOfOldBacklog
            deliver(.moved(fix, except: message.exceptedSocket), .room(room))
        case .deviceClaim(let claim):
            guard claim.presence.body == .presence(online: false), let room = claim.place.room,
                hub.state(of: .room(room))?.isMember(claim.presence.user) == false
            else { return }
            let key = RoomUser(claim.presence.user, in: room)
            if departed.count < hub.rules.limits.members { departed[key] = since }
            deliver(.positionEnded(key.user, isLeaving: true), .room(room))
        case .doorEvent(let event):
            if let place = hub.place(admitting: event, since: since, by: &limiter) { deliver(.doorEvent(event), place) }
        case .batch(let records):
            for case .success(let record) in records { judge(record, in: message, since: since, deliver: deliver) }
        case .announcement, .lastStats, .question, .answer: break
        case .pastSignal, .table, .gatewayState, .record, .heartbeat, .fence, .status, .nothing: break
        }
    }

    private func isNews(_ fix: inout Signal, in room: RoomName, _ message: Publication) -> Bool {
        let key = RoomUser(fix.user, in: room)
        let now = hub.scheduler.wall
        guard !message.isRestated, !message.isRenewal,
            (try? hub.check(that: fix.user, may: .speak, in: .room(room))) != nil,
            !recentFixes.isRepeat(fix, in: room, at: hub.scheduler.now)
        else { return false }
        _ = fix.dropImplausibleTime(at: now)
        let last = lastFixes[key]
        switch Verdict(of: fix, after: last, now: now) {
        case .late, .noFix: return false
        case .repeated, .renewal: guard message.run == nil else { return false }
        case .newest: guard last != nil || lastFixes.count < hub.rules.limits.positions else { return false }
        }
        departed[key] = nil
        lastFixes[key] = last?.followed(by: fix, now: now) ?? LastFix(fix)
        return true
    }
}
