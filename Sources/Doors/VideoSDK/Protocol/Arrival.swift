import JSON
import Signals
import Text

/// One socket's use of a participant id. Gateways tell each other of it, since a roster does not show who came first,
/// who has proved their id, or anyone at all in a room whose `send` list lacks presence.
struct Arrival: Equatable {
    private static let prefix = "#arrivals-"
    private static let eventName = "arrived"

    let user: UserID
    /// Whether the socket's token names the user.
    let isProven: Bool
    /// Sorts by the time of the arrival, and is no other socket's.
    let order: String

    static func address(of room: RoomName) -> DoorAddress { DoorAddress(.videosdk, prefix + room.text) }

    static func isAnnounced(at address: DoorAddress) -> Bool { address.name.begins(with: prefix) }

    /// An id that is not proven is only for the first who takes it, and only until someone proves it.
    func displaces(_ other: Arrival) -> Bool {
        user == other.user && !other.isProven && (isProven || order < other.order)
    }

    func event(in room: RoomName) -> DoorEvent {
        let payload = JSONValue.object(["user": user, "proven": isProven, "order": order]).encoded()
        return DoorEvent(address: Self.address(of: room), name: Self.eventName, payload: payload)
    }
}

extension Arrival {
    init(_ event: DoorEvent) throws(Refusal) {
        guard event.name == Self.eventName, let fields = try? JSONValue(parsing: event.payload),
            let user = fields["user"]?.string.flatMap(UserID.init), let isProven = fields["proven"]?.bool,
            let order = fields["order"]?.string
        else { throw Refusal(#"the only event here is 'arrived', with {"user","proven","order"}"#) }
        self.init(user: user, isProven: isProven, order: order)
    }
}
