import Signals

/// One socket's share in its user's being in a room.
package final class Membership {
    let member: SharedSignal
    let doorway: Doorway
    /// False where the room's `send` list lacks presence, so that the socket is there unseen.
    package internal(set) var isSeen = false
    private var admitted: (() -> Void)?

    init(_ member: SharedSignal, through doorway: Doorway, admitted: @escaping () -> Void) {
        (self.member, self.doorway, self.admitted) = (member, doorway, admitted)
    }

    package var user: UserID { member.signal.user }

    /// The members that its app may see, and always its own user, whom clients expect to find there.
    package var roster: [Signal] {
        let state = doorway.state
        return state.member(user) == nil ? state.members + [member.signal] : state.members
    }

    package func leave() {
        admitted = nil
        let room = doorway.room
        room.attendance.remove(self, from: room)
        room.hub.forgetIfUnused(room)
    }

    func admit() { admitted.take()?() }
}
