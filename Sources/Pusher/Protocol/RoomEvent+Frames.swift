import Formats
import Rooms
import Text

/// A room's signals as Pusher's apps are sent them.
extension RoomEvent {
    func channelRole(under names: EventNames) -> PusherFormat.Channel {
        if case .like = self { PusherFormat.likesChannel(under: names) } else { .presence }
    }

    /// Nil for the end of a position, which a room's channels have no event for.
    func frame(on channel: ChannelName, names: EventNames) -> Bytes? {
        if case .zone(let crossing) = self { return PusherFormat.event(for: crossing).frame(on: channel.text) }
        guard case .stats(let score) = self else {
            return signal.flatMap { PusherFormat.event(for: $0, names: names) }?.frame(on: channel.text)
        }
        let event = try? ChannelEvent(channel: channel, name: names[PusherFormat.stats], data: score.fields.text)
        return event.map { ServerFrame.event($0).encoded }
    }

    /// On one user's own channel, where no roster would show that their position has ended.
    func frameForFollowers(on channel: ChannelName, names: EventNames) -> Bytes? {
        switch self {
        case .moved, .zone: frame(on: channel, names: names)
        case .positionEnded(let user, _): PusherFormat.endOfPosition(of: user).frame(on: channel.text)
        case .like, .reaction, .joined, .left, .doorEvent, .record, .subscribers, .stats, .seen: nil
        }
    }
}
