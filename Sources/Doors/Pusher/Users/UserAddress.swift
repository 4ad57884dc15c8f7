import Signals
import Text

/// Where gateways speak of a signed-in user: `#user-<id>`, which no channel can be called.
enum UserAddress {
    private static let terminate = "terminate"
    private static let prefix = "#user-"

    static func of(_ user: UserID) -> DoorAddress { DoorAddress(.pusher, prefix + user.text) }

    static func user(at address: DoorAddress) -> UserID? {
        address.door == .pusher ? address.name.removing(prefix: prefix).flatMap(UserID.init) : nil
    }

    /// Closes the sockets that are signed in as the user, on every gateway.
    static func termination(of user: UserID) -> DoorEvent { DoorEvent(address: of(user), name: terminate, payload: []) }

    static func check(_ event: DoorEvent) throws(Refusal) {
        guard event.name != terminate else { return }
        throw Refusal("the only event here is 'terminate'; messages to a user go to the channel #server-to-user-<id>")
    }
}
