import Text

/// What `info` can ask about a channel.
enum ChannelAttribute: String, CaseIterable {
    case userCount = "user_count"
    case subscriptionCount = "subscription_count"
    case cache

    /// Reads a list with commas.
    static func list(_ info: String?) throws(APIError) -> [ChannelAttribute] {
        let names = (info ?? "").fields(separatedBy: ",").map(\.trimmed).filter { !$0.isEmpty }
        if let unknown = names.first(where: { Self(rawValue: $0) == nil }) {
            let known = allCases.map(\.rawValue).joined(separator: ", ")
            throw .badRequest("'info' has no attribute '\(unknown.excerpt)', only \(known)")
        }
        return allCases.filter { names.contains($0.rawValue) }
    }

    func fits(_ channel: ChannelName) -> Bool {
        switch self {
        case .userCount: channel.kind == .presence
        case .subscriptionCount: true
        case .cache: channel.isCached
        }
    }
}
