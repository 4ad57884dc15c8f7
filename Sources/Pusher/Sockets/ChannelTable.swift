import Net
import Signals

/// The channels that have a subscriber on this gateway.
final class ChannelTable {
    let replay: CacheReplay

    private let context: PusherContext
    private var channels: [ChannelName: Channel] = [:]

    init(_ context: PusherContext, cache: ChannelCache) {
        (self.context, replay) = (context, CacheReplay(context, cache: cache))
    }

    var count: Int { channels.count }

    subscript(name: ChannelName) -> Channel? { channels[name] }

    func subscribe(_ socket: WebSocket, to name: ChannelName, as member: Signal?) throws(Refusal) {
        let channel = channels[name] ?? Channel(name, context: context, replay: replay)
        if let member {
            try channel.add(socket, as: member, of: context.settings.channels.place(of: name))
        } else {
            channel.add(socket)
            if let key = context.settings.channels.position(on: name),
                let frame = context.hub.whole.position(of: key.user, in: key.room).flatMap(channel.frame)
            {
                socket.send(text: frame)
            }
        }
        channels[name] = channel
        context.hub.setTally(channel.count, at: name.address)
    }

    func unsubscribe(_ socket: WebSocket, from name: ChannelName) {
        guard let channel = channels[name] else { return }
        channel.remove(socket)
        context.hub.setTally(channel.count, at: name.address)
        if channel.isEmpty { channels[name] = nil }
    }
}
