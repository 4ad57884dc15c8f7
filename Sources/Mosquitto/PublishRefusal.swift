/// Why a message did not reach the broker's subscribers.
package enum PublishRefusal: Error, Equatable, CustomStringConvertible {
    case notAuthorized
    case rejected(String)
    case unsent(String)

    /// Nil for success, which includes "nobody is subscribed".
    init?(reasonCode: Int) {
        guard reasonCode >= 0x80 else { return nil }
        self = reasonCode == 0x87 ? .notAuthorized : .rejected(MQTTHandle.describe(reasonCode: reasonCode))
    }

    package var description: String {
        switch self {
        case .notAuthorized: "the broker's ACL denied it. Give the gateway's user readwrite on that topic"
        case .rejected(let reason): "the broker rejected it: \(reason)"
        case .unsent(let reason): "it could not be sent: \(reason)"
        }
    }
}
