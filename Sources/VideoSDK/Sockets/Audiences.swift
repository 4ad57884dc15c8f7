import Formats
import Net
import Signals
import Text

/// Who on this gateway hears each room's roster, and each of its topics.
final class Audiences {
    private final class Listeners {
        let audience: Audience
        var sockets: [UserID: [WebSocket]] = [:]

        init(_ fanout: Fanout) { audience = Audience(fanout) }
    }

    enum Subject: Hashable {
        case roster(RoomName)
        case topic(RoomTopic)
    }

    private let fanout: Fanout
    private var listeners: [Subject: Listeners] = [:]

    init(_ fanout: Fanout) { self.fanout = fanout }

    func isOccupied(_ room: RoomName) -> Bool { listeners[.roster(room)] != nil }

    func add(_ socket: WebSocket, of user: UserID, to subject: Subject) {
        let group = listeners[subject] ?? Listeners(fanout)
        listeners[subject] = group
        guard group.sockets[user]?.contains(where: { $0 === socket }) != true else { return }
        group.sockets[user, default: []].append(socket)
        group.audience.add(socket)
    }

    func remove(_ socket: WebSocket, of user: UserID, from subject: Subject) {
        guard let group = listeners[subject] else { return }
        group.audience.remove(socket)
        group.sockets[user]?.removeAll { $0 === socket }
        if group.sockets[user]?.isEmpty == true { group.sockets[user] = nil }
        if group.sockets.isEmpty { listeners[subject] = nil }
    }

    /// Participants are not told of their own coming and going.
    func announce(_ presence: Signal, in room: RoomName) {
        guard let group = listeners[.roster(room)] else { return }
        let frame: ProtooFrame =
            presence.body == .presence(online: true) ? .newPeer(presence) : .peerClosed(presence.user)
        group.audience.broadcast(text: frame.encoded, except: group.sockets[presence.user] ?? [])
    }

    func withdrawPosition(_ key: ExactText?, in room: RoomName) {
        guard let key else { return }
        listeners[.topic(RoomTopic(room: room, topic: ExactText(VideoSDKFormat.locationTopic)))]?.audience.withdraw(key)
    }

    func deliver(_ post: Post, in room: RoomName, replacing key: ExactText? = nil) {
        guard let group = listeners[.topic(RoomTopic(room: room, topic: ExactText(post.message.topic)))] else { return }
        let frame = ProtooFrame.message(post.message.json).encoded
        guard !post.sendOnly.isEmpty else { return group.audience.broadcast(text: frame, replacing: key) }
        for socket in post.sendOnly.flatMap({ group.sockets[$0] ?? [] }) { socket.send(text: frame) }
    }
}
