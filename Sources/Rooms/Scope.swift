import Signals

/// A part of what the broker holds, which a gateway hears and loads as one.
package enum Scope: Hashable, Sendable {
    /// A room's signals, or what is said at one of a door's addresses.
    case place(Place)
    /// The subscriber counts at all of a door's addresses.
    case subscriberCounts(DoorID)
    case everything

    package var room: RoomName? { if case .place(let place) = self { place.room } else { nil } }

    package static func address(_ address: DoorAddress) -> Self { .place(.door(address)) }
}
