import Signals

/// What the hub must know of a door's own topics, `<root>/_doors/<door>/<address>/…`. They are checked on every gateway,
/// with or without a listener, so that a mistake is always reported.
package protocol DoorRules {
    /// Where whatever is said at an address belongs. Throws for one that the door does not have.
    func place(of address: DoorAddress) throws(Refusal) -> Place
    /// Throws for an event from the broker that the door's apps cannot be sent.
    func check(_ event: DoorEvent) throws(Refusal)
    /// The signal that an event is named for. A room's policy goes by this, so data that does not parse is no way round.
    func signal(namedBy event: DoorEvent) -> Signal.Kind?
    /// Of an event that is named for a reaction, if it can be read.
    func emoji(in event: DoorEvent) -> String?
    /// Whether an address that is no room has members of its own.
    func hasRoster(at address: DoorAddress) -> Bool
    var recordKinds: [DoorRecordKind] { get }
    /// Whether a room's entry for it has the keys `open` and `signed_in`.
    var canBeOpen: Bool { get }
    /// For a room whose entry rules out what its lists would allow.
    func narrow(_ policy: inout SignalPolicy, in room: RoomName)
    /// Throws for a name that its apps take for something else, or can send themselves.
    func checkAnnouncement(named name: String, in room: RoomName) throws(Refusal)
}

extension DoorRules {
    package func signal(namedBy event: DoorEvent) -> Signal.Kind? { nil }
    package func emoji(in event: DoorEvent) -> String? { nil }
    package func hasRoster(at address: DoorAddress) -> Bool { false }
    package var recordKinds: [DoorRecordKind] { [] }
    package var canBeOpen: Bool { false }
    package func narrow(_ policy: inout SignalPolicy, in room: RoomName) {}
    package func checkAnnouncement(named name: String, in room: RoomName) throws(Refusal) {}
}
