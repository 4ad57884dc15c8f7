import Containers
import Net
import Rooms
import Signals
import Time

/// The channels that have a subscriber on this gateway.
final class ChannelTable {
    let context: PusherContext
    let cacheReplay: CacheReplay
    private(set) lazy var counts = SubscriptionCounts(context, channels: self)
    private var channels = ShardedDictionary<ChannelName, Channel>()
    private var publicCount = 0
    /// The subscriptions that wait for a managed room to load, each with its number.
    private var held: [WebSocket: [ChannelName: Int]] = [:]
    private var heldCount = 0
    private lazy var slicedWork = SlicedWork(.control, on: context.loop)

    init(_ context: PusherContext, onCacheMiss: @escaping (ChannelName) -> Void) {
        self.context = context
        cacheReplay = CacheReplay(context, onMiss: onCacheMiss)
    }

    var count: Int { channels.count }

    subscript(name: ChannelName) -> Channel? { channels[name] }

    func subscribe(_ socket: WebSocket, to name: ChannelName, as member: Signal?, refused: @escaping (Refusal) -> Void)
        throws(Refusal)
    {
        let hub = context.hub
        if hub.rules.hasManagedRooms, case let rooms = context.settings.channels.rooms(of: name) {
            guard !rooms.contains(where: hub.awaitsSettings) else {
                return hold(socket, for: name, in: rooms) { [self] in
                    do throws(Refusal) { try subscribe(socket, to: name, as: member, refused: refused) } catch {
                        refused(error)
                    }
                }
            }
            for room in rooms { try hub.checkExists(.room(room)) }
        }
        if channels[name] == nil { try open(name) }
        guard let channel = channels[name] else { return }
        defer { countChanged(of: channel) }
        try channel.add(socket, as: member, refused: refused)
    }

    func unsubscribe(_ socket: WebSocket, from name: ChannelName, _ departure: Departure) {
        release(socket, from: name)
        guard let channel = channels[name] else { return }
        channel.remove(socket, departure)
        countChanged(of: channel)
    }

    func followSettings() {
        slicedWork.forEach(ShardedDictionary.walkKeys { self.channels }) { self.channels[$0]?.followSettings() }
    }

    private func hold(
        _ socket: WebSocket, for name: ChannelName, in rooms: [RoomName], then proceed: @escaping () -> Void
    ) {
        heldCount += 1
        held[socket, default: [:]][name] = heldCount
        let isHeld = { [self, heldCount] in held[socket]?[name] == heldCount }
        context.hub.whenSettingsAreKnown(of: rooms, while: isHeld) { [self] in
            release(socket, from: name)
            proceed()
        }
    }

    private func release(_ socket: WebSocket, from name: ChannelName) {
        held[socket]?[name] = nil
        if held[socket]?.isEmpty == true { held[socket] = nil }
    }

    /// Anyone can make up public channels. At their limit, those of the rooms that bridge.yml names still open.
    private func open(_ name: ChannelName) throws(Refusal) {
        let limit = context.settings.publicChannelLimit
        if name.kind == .public {
            guard publicCount < limit || context.settings.channels.isOfNamedRoom(name) else {
                throw .limit(limit, of: "public channels", key: "public_channels")
            }
            publicCount += 1
        }
        channels[name] = Channel(name, in: self)
    }

    func countChanged(of channel: Channel) {
        context.hub.setSubscriberCount(channel.count, at: channel.name.address)
        guard channel.isUnused else { return }
        cacheReplay.closed(channel.name)
        channel.close()
        channels[channel.name] = nil
        if channel.name.kind == .public { publicCount -= 1 }
    }
}
