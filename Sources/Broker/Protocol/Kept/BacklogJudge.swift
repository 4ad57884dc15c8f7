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
    private var sorter = FixSorter()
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
        case .location(let fix, let room): judge([fix], of: RoomUser(fix.user, in: room), in: message, deliver: deliver)
        case .fixes(let fixes, let key): judge(fixes, of: key, in: message, deliver: deliver)
        case .late(let fix, let room):
            guard hub.admits(late: fix, in: room), !recentFixes.isRepeat(late: fix, in: room, at: hub.scheduler.now)
            else { return }
            deliver(.task(.late(fix)), .room(room))
        case .deviceClaim(let claim):
            guard claim.presence.body == .presence(online: false), let room = claim.place.room,
                hub.state(of: .room(room))?.isMember(claim.presence.user) == false
            else { return }
            let key = RoomUser(claim.presence.user, in: room)
            if departed.count < hub.rules.limits.members { departed[key] = since }
            if !hub.locationRules(in: room).keeps { deliver(.positionEnded(key.user, isLeaving: true), .room(room)) }
        case .doorEvent(let event):
            if let place = hub.place(admitting: event, since: since, by: &limiter) { deliver(.doorEvent(event), place) }
        case .batch(let records):
            for case .success(let record) in records { judge(record, in: message, since: since, deliver: deliver) }
        case .announcement, .lastStats, .question, .answer: break
        case .pastSignal, .table, .gatewayState, .record, .heartbeat, .fence, .status, .nothing: break
        }
    }

    private func judge(
        _ fixes: [Signal], of key: RoomUser, in message: Publication, deliver: (RoomEvent, Place) -> Void
    ) {
        let place = Place.room(key.room)
        let now = hub.scheduler.wall
        guard !message.isRestated, !message.isRenewal, let newest = fixes.last else { return }
        guard newest.position != nil else {
            guard message.run == nil || message.isWithdrawal else { return }
            lastFixes[key] = nil
            return deliver(.task(.withdrawn(key.user)), place)
        }
        let last = lastFixes[key]
        guard (try? hub.check(that: key.user, may: .speak, in: place)) != nil,
            !recentFixes.isRepeat(newest, in: key.room, at: hub.scheduler.now),
            message.run == nil || !Verdict(of: newest, after: last, now: now).isUnchanged,
            last != nil || lastFixes.count < hub.rules.limits.positions
        else { return }
        // Nobody knows the fix before a backlog's first, but a room with zones knows how far it has judged.
        let judged = hub.zoneHistories[key]?.lastFix(of: key.user)
        var outcome = sorter.sort(
            fixes, of: key, after: last ?? judged, under: hub.locationRules(in: key.room), now: now)
        let pin = outcome.fresh.popLast()
        let passed = outcome.fresh.filter { $0.position != nil }
        if !outcome.late.isEmpty || !passed.isEmpty {
            deliver(.task(.unshown(late: outcome.late, passed: passed)), place)
        }
        guard var pin else { return }
        departed[key] = nil
        lastFixes[key] = (last ?? judged)?.followed(by: pin, now: now) ?? LastFix(pin)
        pin.time = pin.time ?? hub.feed.timeOfOldBacklog
        deliver(.moved(pin, except: message.exceptedSocket), place)
    }
}
