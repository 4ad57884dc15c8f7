import Formats
import Rooms
import Text

/// A room's signals as Pusher's apps are sent them.
extension RoomEvent {
    var channelRole: PusherFormat.Channel { if case .like = self { .likes } else { .presence } }

    /// Nil for the end of a position, which a room's channels have no event for.
    func frame(on channel: ChannelName) -> Bytes? { signal.flatMap(PusherFormat.event)?.frame(on: channel.text) }

    /// On one user's own channel, where no roster would show that their position has ended.
    func frameForFollowers(on channel: ChannelName) -> Bytes? {
        switch self {
        case .moved: frame(on: channel)
        case .positionEnded(let user, _): PusherFormat.endOfPosition(of: user).frame(on: channel.text)
        case .like, .reaction, .joined, .left, .doorEvent, .record, .subscribers: nil
        }
    }
}
