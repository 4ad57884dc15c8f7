import Formats
import Net
import Signals

/// From the hub to apps: each event is encoded once, and only if someone here listens.
final class Broadcaster: HubListener {
    private let context: PusherContext
    private let channels: ChannelTable
    private let sockets: SocketTable

    init(_ context: PusherContext, channels: ChannelTable, sockets: SocketTable) {
        (self.context, self.channels, self.sockets) = (context, channels, sockets)
    }

    func hear(_ event: HubEvent) {
        switch event {
        case .signal(let signal, let room, let except):
            let name = context.settings.channels.channel(signal.kind == .like ? .likes : .presence, of: room)
            guard let name else { return }
            if signal.kind == .like && name.isCached { cache(signal, on: name) }
            if let channel = channels[name] { send(signal, in: room, on: channel, except: skipped(except)) }
        case .presence(let member, let place):
            guard let name = context.settings.channels.presenceChannel(of: place), let channel = channels[name]
            else { return }
            // A user's own sockets were given a roster with them in it, and PusherSwift would list them twice.
            send(member, in: place.room, on: channel, except: channel.sockets(of: member.user))
        case .doorEvent(let event) where event.address.door == .pusher:
            if UserAddress.user(at: event.address) == nil { relay(event) }
        case .doorEvent, .record, .tallyChanged, .leadership:
            break
        }
    }

    private func send(_ signal: Signal, in room: RoomName?, on channel: Channel, except skipped: [WebSocket]) {
        channel.audience.withdraw(room.flatMap { context.hub.withdrawnKey(by: signal, in: $0) })
        guard let frame = channel.frame(for: signal) else { return }
        let key = room.flatMap { context.hub.replacementKey(for: signal, in: $0) }
        channel.audience.broadcast(text: frame, except: skipped, replacing: key)
    }

    private func cache(_ like: Signal, on name: ChannelName) {
        guard let like = PusherFormat.event(for: like),
            let event = try? ChannelEvent(channel: name, name: like.name, data: like.data)
        else { return }
        channels.replay.keep(event)
    }

    private func relay(_ doorEvent: DoorEvent) {
        do {
            let event = try ChannelEvent(doorEvent, limits: context.settings.limits)
            guard !isWithheld(event) else { return }
            if !event.isFromClient { channels.replay.keep(event) }
            channels[event.channel]?.audience
                .broadcast(text: ServerFrame.event(event).encoded, except: skipped(event.except))
        } catch {
            context.hub.refuse(doorEvent, because: error)
        }
    }

    /// By name, since data that we cannot read as a signal may still tell an app as much.
    private func isWithheld(_ event: ChannelEvent) -> Bool {
        guard let (kind, room) = context.settings.channels.meaning(of: event) else { return false }
        return !context.hub.allows(receiving: kind, in: room)
            || kind == .location && context.settings.rooms[room]?.location != nil
    }

    private func skipped(_ socket: String?) -> [WebSocket] {
        socket.flatMap(SocketID.init).flatMap { sockets[$0] }.map { [$0.webSocket] } ?? []
    }
}
