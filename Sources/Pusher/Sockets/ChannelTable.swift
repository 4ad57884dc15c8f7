import Net
import Signals

/// The channels that have a subscriber on this gateway.
final class ChannelTable {
    private let context: PusherContext
    private var channels: [ChannelName: Channel] = [:]

    init(_ context: PusherContext) { self.context = context }

    var count: Int { channels.count }

    subscript(name: ChannelName) -> Channel? { channels[name] }

    func subscribe(_ socket: WebSocket, to name: ChannelName, as member: Signal?) throws(Refusal) {
        let channel = channels[name] ?? Channel(name, context: context)
        if let member {
            try channel.add(socket, as: member, of: context.settings.rooms.place(of: name))
        } else {
            channel.add(socket)
        }
        channels[name] = channel
    }

    func unsubscribe(_ socket: WebSocket, from name: ChannelName) {
        guard let channel = channels[name] else { return }
        channel.remove(socket)
        if channel.isEmpty { channels[name] = nil }
    }
}
