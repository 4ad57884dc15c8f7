import Text

/// What doors are told, in the broker's order.
package enum HubEvent: Equatable, Sendable {
    /// A like, a reaction, a new position, or the end of one whose user has not just left.
    case signal(Signal, room: RoomName, except: String?)
    /// A user's first claim has come (`online`) or their last has gone, and their position with it.
    case presence(Signal, Place)
    case doorEvent(DoorEvent)
    /// A record was stored, deleted, or replayed on connecting. Its expiry is not announced.
    case record(DoorRecord)
    case tallyChanged(DoorAddress, from: Int, to: Int)
    case leadership(Bool)
}

package protocol HubListener: AnyObject {
    func hear(_ event: HubEvent)
}

/// An event that is no signal, on `<root>/_doors/<door>/<address>/event/<name>`.
package struct DoorEvent: Equatable, Sendable {
    package var address: DoorAddress
    package var name: String
    package var payload: Bytes
    /// The socket that must not hear it.
    package var except: String?
    package var user: UserID?

    package init(address: DoorAddress, name: String, payload: Bytes, except: String? = nil, user: UserID? = nil) {
        self.address = address
        self.name = name
        self.payload = payload
        self.except = except
        self.user = user
    }
}

/// Retained state of a door, on `<root>/_doors/<door>/<address>/<path…>`.
package struct DoorRecord: Equatable, Sendable {
    package var address: DoorAddress
    /// Unescaped topic levels. The first is never `event`, `presence` or `subscribers`.
    package var path: [String]
    package var payload: Bytes
    /// Seconds until the broker forgets it.
    package var lifetime: Int?

    package init(address: DoorAddress, path: [String], payload: Bytes, lifetime: Int? = nil) {
        self.address = address
        self.path = path
        self.payload = payload
        self.lifetime = lifetime
    }
}
