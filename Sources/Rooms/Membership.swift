import Signals

/// One socket's share in its user's being in a room.
package final class Membership {
    let member: SharedSignal
    let roomView: RoomView
    /// False where the room's `send` list lacks presence, so that the socket is there unseen.
    package internal(set) var isSeen = false
    private var isClaimSettled = false
    private var isRoomLoaded = false
    private var admitted: (() -> Void)?
    private var refused: ((Refusal) -> Void)?

    init(
        _ member: SharedSignal, through roomView: RoomView, admitted: @escaping () -> Void,
        refused: @escaping (Refusal) -> Void
    ) {
        self.member = member
        self.roomView = roomView
        self.admitted = admitted
        self.refused = refused
    }

    package var user: UserID { member.outline.user }

    /// The members that its app may see, and always its own user, whom clients expect to find there.
    package var roster: [Signal] { roomView.state.members + [unlistedSelf].compactMap { $0 } }

    /// Its own presence, unless that is among the members that its app may see.
    package var unlistedSelf: Signal? { roomView.state.isMember(user) ? nil : member.signal }

    package func leave(_ departure: Departure = .goodbye) {
        admitted = nil
        refused = nil
        let room = roomView.room
        room.attendance.remove(self, from: room, departure)
        room.hub.forgetIfUnused(room)
    }

    var isWaiting: Bool { admitted != nil }

    /// The others can see the user, or will not.
    func claimSettled() {
        isClaimSettled = true
        if isRoomLoaded { admitted.take()?() }
    }

    func roomLoaded() {
        isRoomLoaded = true
        if isClaimSettled { admitted.take()?() }
    }

    func refuse(because reason: Refusal) { refused.take()?(reason) }
}
