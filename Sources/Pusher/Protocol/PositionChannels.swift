import Signals
import Text

/// The name of a channel for one user's position, such as `private-van-{user}`.
package struct UserChannelPattern: Equatable, Sendable {
    private let prefix: NamePattern
    private let suffix: String

    /// Nil unless it holds `{user}` once, after any `{room}` and apart from it.
    package init?(_ text: String) {
        let parts = text.replacingBytes(of: "{user}", with: "\0").fields(separatedBy: "\0")
        guard parts.count == 2, !parts[0].ends(with: "{room}"), !parts[1].contains("{") else { return nil }
        (prefix, suffix) = (NamePattern(parts[0]), parts[1])
    }

    package var mentionsRoom: Bool { prefix.mentionsRoom }

    /// What a channel name cannot hold, and `=` itself, is written as `=` and the hex of each byte.
    package func channel(of user: UserID, in room: RoomName) -> ChannelName? {
        let escaped = user.text.percentEncoded { $0 == "=" || ChannelName(String($0)) == nil }
        return ChannelName(prefix.filled(room: room) + escaped.replacingBytes(of: "%", with: "=") + suffix)
    }

    fileprivate func user(of channel: ChannelName, in room: RoomName) -> UserID? {
        let escaped = channel.text.removing(prefix: prefix.filled(room: room))?.removing(suffix: suffix)
        let user = escaped?.replacingBytes(of: "=", with: "%").percentDecoded.flatMap(UserID.init)
        return user.flatMap { self.channel(of: $0, in: room) == channel ? $0 : nil }
    }

    /// The shortest that fits, where the separator could also be part of a room's name.
    fileprivate func room(of channel: ChannelName) -> RoomName? {
        channel.text.indices.lazy.compactMap { prefix.room(in: String(channel.text[..<$0])) }.first
    }
}

extension RoomCatalog<PusherRoom> {
    /// Whose position a channel carries. A channel has at most one meaning, so it can never carry two users'.
    func position(on channel: ChannelName) -> (room: RoomName, user: UserID)? {
        guard channel.kind == .private else { return nil }
        let candidates = named.compactMap { room, entry in
            entry?.location?.user(of: channel, in: room).map { (room: room, user: $0) }
        }
        if let first = candidates.min(by: { $0.room < $1.room }) { return first }
        guard let pattern = template?.location, let room = pattern.room(of: channel), named[room] == nil else {
            return nil
        }
        return pattern.user(of: channel, in: room).map { (room, $0) }
    }

    package func positionChannel(of user: UserID, in room: RoomName) -> ChannelName? {
        guard let channel = self[room]?.location?.channel(of: user, in: room), let meaning = position(on: channel)
        else { return nil }
        return meaning == (room, user) ? channel : nil
    }
}
