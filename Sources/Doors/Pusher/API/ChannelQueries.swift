import JSON
import Rooms
import Text

/// The API's answers about channels, over all gateways. Each is right once its scopes have loaded.
struct ChannelQueries {
    let context: PusherContext

    static func checkListing(prefix: String, info: [ChannelAttribute]) throws(APIError) {
        guard !info.contains(.userCount) || prefix.begins(with: "presence-") else {
            throw .badRequest("user_count needs a filter_by_prefix that starts with presence-")
        }
        guard !info.contains(.cache) else { throw .badRequest("cache can be asked of one channel at a time") }
    }

    static func check(_ info: [ChannelAttribute], fit channel: ChannelName) throws(APIError) {
        guard let misfit = info.first(where: { !$0.fits(channel) }) else { return }
        throw .badRequest("a channel of the kind of \(channel) has no \(misfit.rawValue)")
    }

    /// Nil for any but a presence channel.
    func rosterScope(of channel: ChannelName) -> Scope? {
        context.settings.channels.roster(of: channel).map(Scope.place)
    }

    func scopes(for info: [ChannelAttribute], of channel: ChannelName) -> [Scope] {
        info.filter { $0.fits(channel) }.flatMap { attribute -> [Scope] in
            switch attribute {
            case .userCount: rosterScope(of: channel).map { [$0] } ?? []
            case .subscriptionCount: [.address(channel.address)]
            case .cache: context.cacheScopes(of: channel)
            }
        }
    }

    func occupiedChannels(prefix: String) -> [ChannelName] {
        context.hub.subscribedAddresses(of: .pusher).compactMap { ChannelName($0) }
            .filter { $0.kind != .user && $0.text.begins(with: prefix) }.sorted { $0.text < $1.text }
    }

    func channel(_ channel: ChannelName, info: [ChannelAttribute]) -> JSONObject {
        var answer = attributes(info, of: channel)
        answer["occupied"] = .bool(context.hub.subscriberCount(at: channel.address) > 0)
        return answer
    }

    func users(of channel: ChannelName) -> JSONObject {
        let users = (roster(of: channel)?.members ?? []).map(\.user).sorted()
        return ["users": users.map { ["id": $0] as JSONObject }]
    }

    func table(of channels: [ChannelName], info: [ChannelAttribute]) -> JSONObject {
        ["channels": JSONObject(fields: channels.map { .init($0.text, attributes(info, of: $0).json) })]
    }

    /// Leaves out those that do not fit the channel.
    func attributes(_ info: [ChannelAttribute], of channel: ChannelName) -> JSONObject {
        JSONObject(fields: info.filter { $0.fits(channel) }.map { .init($0.rawValue, value(of: $0, in: channel)) })
    }

    private func value(of attribute: ChannelAttribute, in channel: ChannelName) -> JSONValue {
        switch attribute {
        case .userCount: (roster(of: channel)?.memberCount ?? 0).json
        case .subscriptionCount: context.hub.subscriberCount(at: channel.address).json
        case .cache:
            context.hub.state(of: context.settings.channels.home(of: channel))?.cachedEvent(on: channel)
                .map { .object(["data": $0.event.data, "ttl": $0.ttl]) } ?? .null
        }
    }

    private func roster(of channel: ChannelName) -> RoomState? {
        context.settings.channels.roster(of: channel).flatMap(context.hub.state)
    }
}
