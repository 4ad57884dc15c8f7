import Signals
import Time

/// Who may say what in a room, and how much has been said.
extension Hub {
    /// A signal may wait this long for the broker, and is still judged by when it was sent.
    private static let longestDelay = 15_000

    /// The room's score, with `recent` left empty. Its viewers are known only where the room is open, and on the
    /// leader.
    package func score(of room: RoomName) -> Score {
        Score(
            members: memberCount(in: room), viewers: viewerCount(in: room),
            totals: totals[room]?.tally ?? Tally())
    }

    package func viewerCount(in room: RoomName) -> Int { subscriberCount(at: Scoreboard.address(of: room)) }

    package var roomsWithViewers: [RoomName] { subscribedAddresses(of: Scoreboard.viewers).compactMap(Scoreboard.room) }

    /// The start of a stall whose piled-up input is still being read. It is nil if no room has reaction rules, since
    /// only their rates could mistake that input for a burst.
    var recentStall: Timestamp? { rules.hasReactionRules ? stalls.start(at: scheduler.now) : nil }

    /// For a door whose sockets may listen without being members. `expel` is told of each user who must leave a room.
    package func whenExpelling(_ expel: @escaping (RoomUser, Refusal) -> Void) { expellers.append(expel) }

    package var hasSanctions: Bool { sanctionCount > 0 }

    /// The stronger of the room's own and the one for every room.
    package func sanction(on user: UserID, in place: Place) -> Sanction? {
        guard hasSanctions, let room = place.room else { return nil }
        let global = globalBans[user]
        guard let own = bans[RoomUser(user, in: room)] else { return global }
        return global?.isStronger(than: own) == true ? global : own
    }

    /// The one place at which a ban or a mute turns a user away. Joining and sending pass it by themselves, so a door asks
    /// only for someone who listens without joining, or who goes by several ids.
    package func check(that user: UserID, may deed: Sanction.Deed, in place: Place) throws(Refusal) {
        guard let sanction = sanction(on: user, in: place), sanction.forbids(deed), let room = place.room else {
            return
        }
        throw sanction.refusal(in: room)
    }

    /// Judges what one of this gateway's sockets or requests sends before it is published, so that a refusal reaches
    /// the sender and costs no trip to the broker.
    func checkSending(_ utterance: Utterance, in place: Place, at time: Timestamp) throws(Refusal) {
        try checkExists(place)
        guard let (reason, refusal) = objection(to: utterance, in: place, at: time, by: &limiters.sending) else {
            return
        }
        drops[reason, default: 0] += 1
        throw refusal
    }

    /// A like or a reaction from a backlog, as the room's rules leave it. Nil if they turn it down.
    package func admitted(_ cheer: Signal, in room: RoomName, since: Timestamp, by limiter: inout ReactionLimiter)
        -> Signal?
    {
        var utterance = Utterance(cheer)
        utterance.waitingSince = min(utterance.waitingSince ?? since, since)
        guard !isOver(room), objection(to: utterance, in: .room(room), at: scheduler.wall, by: &limiter) == nil else {
            return nil
        }
        var admitted = cheer
        rules.audience(of: room).removeUnlistedEmoji(from: &admitted)
        return admitted
    }

    /// The same for a door's own event, with the place that it belongs to.
    package func place(admitting event: DoorEvent, since: Timestamp, by limiter: inout ReactionLimiter) -> Place? {
        guard let (place, kind) = try? rules.route(event), place.room.map(isOver) != true else { return nil }
        var utterance = Utterance(event, namedFor: kind, by: rules[event.address.door]?.rules)
        utterance.waitingSince = since
        return objection(to: utterance, in: place, at: scheduler.wall, by: &limiter) == nil ? place : nil
    }

    /// Whether the room's rules admit something heard from the broker. `takenAt` is when a gateway accepted it. Rates
    /// go by that time, so that messages which queued up on the way do not count as a burst.
    func passes(_ utterance: Utterance, in place: Place, takenAt: Timestamp? = nil) -> Bool {
        guard rules.hasReactionRules || hasSanctions else { return true }
        let now = scheduler.wall
        let time = min(max(takenAt ?? now, Timestamp(milliseconds: now.milliseconds - Self.longestDelay)), now)
        guard let (reason, _) = objection(to: utterance, in: place, at: time, by: &limiters.hearing) else {
            return true
        }
        drops[reason, default: 0] += 1
        return false
    }

    private func objection(
        to utterance: Utterance, in place: Place, at time: Timestamp, by limiter: inout ReactionLimiter
    )
        -> (reason: DropReason, refusal: Refusal)?
    {
        guard let room = place.room else { return nil }
        do {
            if let user = utterance.user { try check(that: user, may: .speak, in: place) }
        } catch {
            return (.muted, error)
        }
        guard rules.hasReactionRules else { return nil }
        var utterance = utterance
        utterance.waitingSince = utterance.waitingSince ?? recentStall
        return limiter.objection(to: utterance, in: room, under: rules.audience(of: room), at: time)
    }
}
