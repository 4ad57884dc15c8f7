import Containers
import Signals

/// The users who have a socket in one room on this gateway. One claim serves all of a user's sockets.
struct Attendance {
    private struct Visit {
        var memberships: [Membership] = []
        var hasSentPosition = false

        var isSeen: Bool { memberships.contains(where: \.isSeen) }
    }

    private var visits = ShardedDictionary<UserID, Visit>()

    var isEmpty: Bool { visits.isEmpty }

    func memberships(of user: UserID) -> [Membership] { visits[user]?.memberships ?? [] }

    mutating func add(_ membership: Membership, to room: Room) throws(Refusal) {
        membership.isSeen = membership.roomView.policy.send.contains(.presence)
        if membership.isSeen {
            try room.hub.backend.claim(membership.member, in: room.place)
        } else {
            room.hub.scheduler.atEndOfTurn(membership.claimSettled)
        }
        visits[membership.user, default: Visit()].memberships.append(membership)
    }

    mutating func remove(_ membership: Membership, from room: Room, _ departure: Departure) {
        let user = membership.user
        guard let index = visits[user]?.memberships.firstIndex(where: { $0 === membership }) else { return }
        visits[user]?.memberships.remove(at: index)
        if membership.isSeen, visits[user]?.isSeen == false {
            room.hub.backend.release(user, in: room.place, departure)
        }
        guard visits[user]?.memberships.isEmpty == true, let visit = visits.removeValue(forKey: user) else { return }
        if visit.hasSentPosition, let name = room.place.room {
            room.hub.backend.abandonPosition(of: RoomUser(user, in: name))
        }
    }

    /// Notes that the user's position is to be abandoned when their last socket here leaves. It does nothing for a user
    /// with no socket here, so a position that a backend sends for them stays.
    mutating func positionSent(by user: UserID) { visits[user]?.hasSentPosition = true }

    /// Claims or releases the users for whom a `send` list has gained or lost presence.
    func followPolicies(in room: Room) {
        for (user, visit) in visits {
            let wasSeen = visit.isSeen
            for membership in visit.memberships { followPolicy(of: membership, in: room) }
            if wasSeen && !visit.isSeen { room.hub.backend.release(user, in: room.place, .goodbye) }
        }
    }

    private func followPolicy(of membership: Membership, in room: Room) {
        let mayBeSeen = membership.roomView.policy.send.contains(.presence)
        guard mayBeSeen != membership.isSeen else { return }
        // At a limit the socket stays as it is, in the room unseen.
        membership.isSeen = mayBeSeen && (try? room.hub.backend.claim(membership.member, in: room.place)) != nil
        if !membership.isSeen { room.hub.scheduler.atEndOfTurn(membership.claimSettled) }
    }
}
