import Signals

/// An input's hold on the rooms. It speaks for devices that have topics of their own, as if they had spoken on ours.
///
/// Whatever it sends comes back as an event, and never from within one of these calls.
package struct InputHandle {
    private let name: String
    private unowned let hub: Hub

    /// The name tells its claims from those of other inputs.
    package init(named name: String, in hub: Hub) {
        self.name = name
        self.hub = hub
    }

    /// A like or a reaction.
    package func send(_ press: Signal, in room: RoomName) { relay(.press(press), in: room) }

    // MARK: Positions

    /// The last that was sent or heard, even if it has ended.
    package func lastPosition(of key: RoomUser) -> KnownPosition? { hub.backend.lastPosition(of: key) }

    /// With `needsMember`, it ends with its user's presence even while no gateway is up. A renewal is no news to apps.
    package func report(_ fix: Signal, in room: RoomName, needsMember: Bool, isRenewal: Bool = false) {
        relay(.fix(fix, needsMember: needsMember, isRenewal: isRenewal), in: room)
    }

    package func report(late fix: Signal, in room: RoomName) { relay(.late(fix), in: room) }

    package func clearPosition(of key: RoomUser) {
        report(Signal(.location(nil), user: key.user), in: key.room, needsMember: false)
    }

    // MARK: Claims

    /// Those that the broker has, perhaps from an earlier leader, for a walk over many turns.
    package func walkClaims() -> AnySequence<(room: RoomName, presence: Signal)> { hub.backend.claims(ofInput: name) }

    /// It outlasts a change of leader, but not its lifetime in seconds.
    package func claim(_ presence: Signal, in room: RoomName, lasting lifetime: Int) {
        relay(.claim(presence, input: name, lifetime: lifetime), in: room)
    }

    package func withdrawClaim(of key: RoomUser) { relay(.withdrawal(key.user, input: name), in: key.room) }

    /// Reports a message that was of no use, in the log and on the errors topic.
    package func report(_ refusal: Refusal, on foreignTopic: String) {
        hub.backend.report(refusal, onForeign: foreignTopic)
    }

    private func relay(_ message: Relayed, in room: RoomName) {
        hub.backend.relay(message, in: room, from: hub.feed.origin)
    }
}

/// What an input says for a device.
package enum Relayed: Equatable {
    case press(Signal)
    /// One with no position deletes it.
    case fix(Signal, needsMember: Bool, isRenewal: Bool)
    /// It is older than the pin.
    case late(Signal)
    case claim(Signal, input: String, lifetime: Int)
    case withdrawal(UserID, input: String)
}

/// A user's last position, shown or not.
package struct KnownPosition {
    package var fix: LastFix
    /// It ends with its user's presence, also for a gateway that loads it later.
    package var needsMember: Bool
    /// The broker's copy says that it has ended.
    package var isEndOnRecord: Bool
    /// For a position from an input, the number of the device's message that it was made from.
    package var cause: MessageNumber?

    package init(_ fix: LastFix, needsMember: Bool, isEndOnRecord: Bool = false, cause: MessageNumber? = nil) {
        self.fix = fix
        self.needsMember = needsMember
        self.isEndOnRecord = isEndOnRecord
        self.cause = cause
    }
}
