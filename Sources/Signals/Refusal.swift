/// Why a payload or a request was turned down, in words for whoever sent it.
package struct Refusal: Error, Equatable, CustomStringConvertible {
    /// For a protocol that has a code for each.
    package enum Cause: Sendable {
        case invalid, tooLarge
        /// The room's policy does not allow it.
        case forbidden
        /// A table is full, or the broker is away.
        case unavailable
    }

    package let description: String
    package let cause: Cause

    package init(_ reason: String, cause: Cause = .invalid) { (description, self.cause) = (reason, cause) }

    package static func unavailable(_ reason: String) -> Refusal { Refusal(reason, cause: .unavailable) }

    /// `key` is under `limits` in bridge.yml.
    package static func limit(_ limit: Int, of things: String, key: String) -> Refusal {
        .unavailable("there are \(limit) \(things) already (limits.\(key))")
    }
}
