import Signals

/// Something of which webhooks tell the changes. Its value is 0 or 1, or for `count` the number of sockets.
enum WebhookMatter: Hashable {
    enum Kind: String, CaseIterable {
        case occupancy, member, count

        var events: [WebhookKind] {
            switch self {
            case .occupancy: [.channelOccupied, .channelVacated]
            case .member: [.memberAdded, .memberRemoved]
            case .count: [.subscriptionCount]
            }
        }
    }

    case occupancy(ChannelName)
    case member(ChannelName, UserID)
    case count(ChannelName)

    /// Those that depend on how many subscribers a channel has.
    static func ofSubscribers(to channel: ChannelName) -> [Self] {
        channel.kind == .presence ? [.occupancy(channel)] : [.occupancy(channel), .count(channel)]
    }

    var kind: Kind {
        switch self {
        case .occupancy: .occupancy
        case .member: .member
        case .count: .count
        }
    }

    var channel: ChannelName {
        switch self {
        case .occupancy(let channel), .member(let channel, _), .count(let channel): channel
        }
    }

    var user: UserID? { if case .member(_, let user) = self { user } else { nil } }

    func event(becoming value: Int) -> WebhookEvent {
        switch self {
        case .occupancy: WebhookEvent(value > 0 ? .channelOccupied : .channelVacated, channel)
        case .member(_, let user): WebhookEvent(value > 0 ? .memberAdded : .memberRemoved, channel, ["user_id": user])
        case .count: WebhookEvent(.subscriptionCount, channel, ["subscription_count": value])
        }
    }
}
