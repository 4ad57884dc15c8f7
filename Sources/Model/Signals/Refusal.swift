/// Why a payload or a request was turned down, in words for whoever sent it.
package struct Refusal: Error, Equatable, CustomStringConvertible {
    /// For a protocol that has a code for each. The raw values are the codes of the HTTP door, which apps rely on.
    package enum Cause: String, CaseIterable, Sendable {
        case invalid
        case tooLarge = "too_large"
        /// There is no credential, or it is not genuine.
        case unauthorized
        case expired = "token_expired"
        /// The room's policy, or the token, does not allow it.
        case forbidden
        case banned, muted
        /// There is no such room, user or route.
        case notFound = "not_found"
        /// The room was there, and is over.
        case ended
        case overRate = "rate_limited"
        /// A table is full, or the broker is away.
        case unavailable
    }

    package let description: String
    package let cause: Cause

    package init(_ reason: String, cause: Cause = .invalid) {
        description = reason
        self.cause = cause
    }

    package static func unavailable(_ reason: String) -> Refusal { Refusal(reason, cause: .unavailable) }

    package static func noRoom(_ room: RoomName) -> Refusal {
        Refusal("the room \(room) has not been made, or has ended", cause: .notFound)
    }

    package static func ended(_ room: RoomName) -> Refusal { Refusal("the room \(room) has ended", cause: .ended) }

    /// `key` is under `limits` in bridge.yml.
    package static func limit(_ limit: Int, of things: String, key: String) -> Refusal {
        .unavailable("there are \(limit) \(things) already (limits.\(key))")
    }
}
