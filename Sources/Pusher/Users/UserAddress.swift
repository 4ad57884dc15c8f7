import Signals
import Text

/// Where gateways speak of a signed-in user: `#user-<id>`, which no channel can be called.
enum UserAddress {
    static let terminate = "terminate"

    private static let prefix = "#user-"

    static func of(_ user: UserID) -> DoorAddress { DoorAddress(.pusher, prefix + user.text) }

    static func user(at address: DoorAddress) -> UserID? {
        address.door == .pusher ? address.name.removing(prefix: prefix).flatMap(UserID.init) : nil
    }
}

extension Hub {
    /// Closes the sockets that are signed in as the user, on every gateway.
    func terminateConnections(of user: UserID, _ delivery: Delivery) {
        publish(DoorEvent(address: UserAddress.of(user), name: UserAddress.terminate, payload: []), delivery)
    }
}
