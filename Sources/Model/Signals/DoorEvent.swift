import Text

/// An event that is no signal, on `<root>/_doors/<door>/<address>/event/<name>`.
package struct DoorEvent: Equatable, Sendable {
    package var address: DoorAddress
    package var name: String
    package var payload: Bytes
    /// The socket that must not hear it.
    package var except: String?
    package var user: UserID?
    /// A gateway sent it for one of its doors, so `except` and `user` are that gateway's word.
    package var isByGateway = false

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
