/// Why a message did not reach the broker's subscribers.
package enum PublishRefusal: Error, Equatable, CustomStringConvertible {
    case notAuthorized
    case rejected(String)
    /// This broker will never take it, as a rule for its size.
    case unfit(String)
    case unsent(String)

    /// Nil for success, which includes "nobody is subscribed".
    init?(reasonCode: Int) {
        guard reasonCode >= 0x80 else { return nil }
        self =
            switch reasonCode {
            case 0x87: .notAuthorized
            case 0x95: .unfit("the broker rejected it: packet too large")
            default: .rejected(MQTTHandle.describe(reasonCode: reasonCode))
            }
    }

    package var description: String {
        switch self {
        case .notAuthorized: "the broker's ACL denied it. Give the gateway's user readwrite on that topic"
        case .rejected(let reason): "the broker rejected it: \(reason)"
        case .unfit(let reason): reason
        case .unsent(let reason): "it could not be sent: \(reason)"
        }
    }
}
