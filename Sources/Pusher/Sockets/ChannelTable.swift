import Net
import Signals

/// The channels that have a subscriber on this gateway.
final class ChannelTable {
    let context: PusherContext
    let cacheReplay: CacheReplay
    private(set) lazy var counts = SubscriptionCounts(context, channels: self)
    private var channels: [ChannelName: Channel] = [:]

    init(_ context: PusherContext, onCacheMiss: @escaping (ChannelName) -> Void) {
        (self.context, cacheReplay) = (context, CacheReplay(context, onMiss: onCacheMiss))
    }

    var count: Int { channels.count }

    subscript(name: ChannelName) -> Channel? { channels[name] }

    func subscribe(_ socket: WebSocket, to name: ChannelName, as member: Signal?) throws(Refusal) {
        let channel = channels[name] ?? Channel(name, in: self)
        channels[name] = channel
        defer { countChanged(of: channel) }
        try channel.add(socket, as: member)
    }

    func unsubscribe(_ socket: WebSocket, from name: ChannelName) {
        guard let channel = channels[name] else { return }
        channel.remove(socket)
        countChanged(of: channel)
    }

    func followSettings() { for channel in channels.values { channel.followSettings() } }

    private func countChanged(of channel: Channel) {
        context.hub.setSubscriberCount(channel.count, at: channel.name.address)
        guard channel.count == 0 else { return }
        channel.close()
        channels[channel.name] = nil
    }
}
