/// What a door publishes through. Nothing is delivered directly: it all comes back from the broker, to every
/// gateway, as a `HubEvent`.
///
/// No callback or event is ever made from within one of these calls.
package protocol Hub: AnyObject {
    /// A like, reaction or location. The hub adds the event id and the time, and drops an unchanged position.
    func publish(_ signal: Signal, in room: RoomName, except socket: String?, _ delivery: Delivery)

    func publish(_ event: DoorEvent, _ delivery: Delivery)
    /// Throws if `publish` would drop the signal, at a limit or by a `send` list, which a queued delivery cannot tell its sender.
    func checkLimits(for signal: Signal, in room: RoomName) throws(Refusal)

    /// Keeps a door's own state in a retained message. An empty payload deletes it.
    func store(_ record: DoorRecord, _ delivery: Delivery)

    /// Seats one socket of a user, given as their `online` presence signal. Throws when a limit is reached.
    ///
    /// `admitted` is called once the user is on the roster, or within 2 s if the broker is slow or away; never after
    /// `leave`. The socket may be told the roster then.
    func join(_ place: Place, as member: Signal, admitted: @escaping () -> Void) throws(Refusal) -> Seat

    func leave(_ seat: Seat)

    /// Says how many sockets this gateway has at an address. `HubEvent.tallyChanged` gives the sum over gateways.
    func setTally(_ count: Int, at address: DoorAddress)

    /// Reports an unusable payload from the broker in the log. Every gateway hears it, so only the leader also reports
    /// it on the errors topic.
    func refuse(_ event: DoorEvent, because reason: Refusal)

    /// Reports an app's event, which no other gateway hears, in the log and on the errors topic.
    func refuse(fromApp event: DoorEvent, because reason: Refusal)

    /// Each member's `online` presence signal.
    func members(of place: Place) -> [Signal]
    func memberCount(of place: Place) -> Int
    func member(_ user: UserID, of place: Place) -> Signal?

    /// The location signal of each user who has a position.
    func positions(in room: RoomName) -> [Signal]
    func position(of user: UserID, in room: RoomName) -> Signal?

    func tally(at address: DoorAddress) -> Int
    /// Every address of the door that has a socket on any gateway.
    func tallies(of door: Door) -> [DoorAddress: Int]

    /// Whether a room's `send` list lets this door's apps send a signal.
    func allows(sending kind: Signal.Kind, in room: RoomName) -> Bool
    /// Whether the room has the `crowd` option.
    func isCrowded(_ room: RoomName) -> Bool
    /// Whether a room's `receive` list lets this door's apps be sent a signal.
    func allows(receiving kind: Signal.Kind, in room: RoomName) -> Bool
    /// The hub without any room's `send` and `receive` lists, for what only an app's backend controls.
    var whole: any Hub { get }

    /// Whether this gateway does the work that only one may do.
    var isLeader: Bool { get }
    /// Connected to the broker, with its retained state loaded.
    var isReady: Bool { get }
}

extension Hub {
    package func allows(sending kind: Signal.Kind, in room: RoomName) -> Bool { true }
    package func isCrowded(_ room: RoomName) -> Bool { false }
    package func allows(receiving kind: Signal.Kind, in room: RoomName) -> Bool { true }
    package var whole: any Hub { self }
}

package enum Delivery {
    /// For a socket, which expects no answer: waits in the outbox for a while if the broker is away.
    case queued
    /// For an HTTP request: never waits for the broker to return, and is answered within 2 s.
    case confirmed((Result<Void, Refusal>) -> Void)
}

/// One socket's share in its user's claim to be present.
package struct Seat: Hashable, Sendable {
    package let number: Int

    package init(number: Int) { self.number = number }
}
