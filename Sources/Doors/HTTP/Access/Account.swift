import Signals

/// Whose rate a request counts against.
enum Account: Hashable {
    case user(UserID)
    /// A follower is never charged to whom they follow.
    case follower(of: UserID, UserID?)
    /// A guest can take a new id at any time, so all those at one address share a rate, which has room for many phones.
    case guestsReading(at: ClientAddress)
    case guestsSending(at: ClientAddress)

    /// A backend has none.
    init?(of holder: Credentials.Holder, at address: ClientAddress, on route: Route) {
        switch holder {
        case .backend: return nil
        case .user(let user, _): self = .user(user)
        case .follower(let view, let token): self = .follower(of: view.user, token.user)
        case .guest: self = route.isRead ? .guestsReading(at: address) : .guestsSending(at: address)
        }
    }

    func rate(under limits: AppLimits) -> Int {
        switch self {
        case .user, .follower: limits.messagesPerSecond
        case .guestsReading: 10 * limits.messagesPerSecond
        case .guestsSending: 100 * limits.messagesPerSecond
        }
    }
}
