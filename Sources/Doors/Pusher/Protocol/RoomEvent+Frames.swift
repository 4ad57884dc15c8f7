import Formats
import JSON
import Rooms
import Signals
import Text

/// A room's signals as Pusher's apps are sent them.
extension RoomEvent {
    func channelRole(under names: EventNames) -> PusherFormat.Channel {
        if case .like = self { PusherFormat.likesChannel(under: names) } else { .presence }
    }

    /// Nil for the end of the position of a member who leaves, since their leaving says it.
    func frame(on channel: ChannelName, names: EventNames) -> Bytes? {
        if case .zone(let crossing) = self { return PusherFormat.event(for: crossing).frame(on: channel.text) }
        if case .positionEnded(let user, isLeaving: false) = self {
            return PusherFormat.endOfPosition(of: user).frame(on: channel.text)
        }
        if case .announcement(let announcement) = self {
            let event = try? ChannelEvent(channel: channel, name: announcement.name, data: announcement.text)
            return event.map { ServerFrame.event($0).encoded }
        }
        guard case .stats(let score) = self else {
            return signal.flatMap { PusherFormat.event(for: $0, names: names) }?.frame(on: channel.text)
        }
        let event = try? ChannelEvent(channel: channel, name: names[PusherFormat.stats], data: score.fields.text)
        return event.map { ServerFrame.event($0).encoded }
    }

    /// A socket's like or reaction as the client event that it was, if the room's own event for it is another.
    func clientEvent(names: EventNames) -> ChannelEvent? {
        guard let cheer, cheer.door == .pusher, let origin = except.map({ SignalOrigin($0) }),
            let channel = origin.channel,
            let data = PusherFormat.event(for: cheer, names: names)?.data
        else { return nil }
        let name = PusherFormat.clientEvent(for: cheer.kind, names: names)
        var event = try? ChannelEvent(channel: channel, name: name, data: data)
        event?.user = channel.kind == .presence ? cheer.user : nil
        event?.except = origin.socket
        return event
    }

    /// On one user's own channel, where no roster would show that their position has ended.
    func frameForFollowers(on channel: ChannelName, names: EventNames) -> Bytes? {
        switch self {
        case .moved, .zone: return frame(on: channel, names: names)
        case .positionEnded(let user, _): return PusherFormat.endOfPosition(of: user).frame(on: channel.text)
        case .like, .reaction, .joined, .left, .doorEvent, .record, .subscribers, .stats, .seen, .announcement, .task:
            return nil
        }
    }
}
