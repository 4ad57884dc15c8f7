import Doors
import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// This gateway's participants in one room: carries their messages to it, and its signals and messages to them.
final class Meeting: RoomListener {
    /// The sender of what the gateway says itself. No participant may have it.
    static let ownID = "gangway"
    let room: RoomName
    private(set) lazy var handle = context.hub.open(.room(room), as: .videosdk, at: address, listener: self)
    let holders: IDHolders
    /// Joined or not.
    var sockets: Set<ParticipantSocket> = []
    /// Those that have joined.
    var participants: UserAudience<WebSocket>

    private let context: VideoSDKContext
    private var subscribers: [ExactText: UserAudience<WebSocket>] = [:]

    init(_ room: RoomName, context: VideoSDKContext) {
        self.room = room
        self.context = context
        participants = UserAudience(Audience(context.fanout))
        holders = IDHolders(in: room, hub: context.hub)
    }

    func close() {
        handle.close()
        holders.handle.close()
    }

    var address: DoorAddress { DoorAddress(.videosdk, room.text) }
    var hasAudience: Bool { participants.hasUsers }

    private var settings: VideoSDKSettings { context.settings }

    func viewerCount(through handle: RoomHandle) -> Int { participants.group.count }

    func roomEnded(because reason: Refusal) { context.welcomes.forEach(sockets) { $0.roomEnded() } }

    func subscribe(_ socket: WebSocket, of user: UserID, to topic: ExactText) {
        subscribers[topic, default: UserAudience(Audience(context.fanout))].add(socket, of: user)
    }

    func unsubscribe(_ socket: WebSocket, of user: UserID, from topic: ExactText) {
        subscribers[topic]?.remove(socket, of: user)
        if subscribers[topic]?.hasUsers == false { subscribers[topic] = nil }
    }

    func isSubscribed(_ socket: WebSocket, to topic: ExactText) -> Bool {
        subscribers[topic]?.group.contains(socket) == true
    }

    /// What a new subscriber has missed, oldest first. A message for a few that is older than `privateSince` was meant
    /// for whoever had the id then.
    func history(of topic: ExactText, for user: UserID, privateSince: Timestamp?) -> [JSONValue] {
        if topic.text == VideoSDKFormat.statsTopic, let score = handle.scoreForNewcomer() {
            return [ownPost(score.fields.json, on: VideoSDKFormat.statsTopic).message.json]
        }
        guard let state = handle.state, !tellsOfZones(topic.text) else { return [] }
        return History.posts(on: topic.text, in: room, of: state, limits: settings.limits).filter { post in
            if let privateSince, !post.sendOnly.isEmpty,
                (post.message.timestamp?.milliseconds ?? 0) < privateSince.milliseconds
            {
                return false
            }
            if let sender = post.message.senderID.flatMap(UserID.init), handle.sanction(on: sender) != nil {
                return false
            }
            return post.isFor(user) && post.signalKind(likes: settings.likes).map(handle.receives) != false
        }.map(\.message.json)
    }

    func message(for signal: Signal) -> JSONValue? { post(for: signal)?.message.json }

    /// Unless it throws, it answers once the broker has the message, or has failed to take it.
    func publish(
        _ post: Post, by user: UserID, from client: ClientAddress,
        then answer: @escaping (Result<Void, Refusal>) -> Void
    ) throws(Refusal) {
        guard post.message.topic != VideoSDKFormat.statsTopic || !handle.hasTotals
        else {
            throw Refusal("in a room with totals, only the gateway publishes on \(VideoSDKFormat.statsTopic)")
        }
        guard !tellsOfZones(post.message.topic) else { throw .forgedZone(post.message.topic) }
        let post = context.stamped(post)
        let payload = post.encoded
        try settings.limits.check(payload, called: "a message")
        let record = post.persist ? History.record(of: post, in: room, limits: settings.history) : nil
        // A signal is heard by the whole room, so a reaction or position for a few stays within this door.
        guard post.sendOnly.isEmpty,
            let signal = try VideoSDKFormat.signal(from: post.message, user: user, likes: settings.likes)
        else {
            let event = DoorEvent(address: address, name: post.message.topic, payload: payload, user: user)
            try handle.send(event, from: client, .confirmed(answer))
            if let record { try? handle.store(record, .queued) }
            return
        }
        guard signal.kind != .location else {
            // The gateway keeps a position until the broker has it.
            try handle.send(signal, from: client, .queued)
            return answer(.success(()))
        }
        // A signal does not say that it persists, so its record goes first, or a subscriber could fall between the two.
        try handle.send(signal, from: client, after: record, .confirmed(answer))
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        if let key = handle.withdrawnKey(by: event) {
            subscribers[ExactText(VideoSDKFormat.locationTopic)]?.group.withdraw(key)
        }
        switch event {
        case .like(let signal, _), .reaction(let signal, _), .moved(let signal, _):
            if let post = post(for: signal) { deliver(post, replacing: handle.replacementKey(for: event)) }
        case .joined(let member): announce(.newPeer(member), about: member.user)
        case .left(let member): announce(.peerClosed(member.user), about: member.user)
        case .doorEvent(let event):
            if let post = try? Post(event, limits: settings.limits) { deliver(context.stamped(post)) }
        case .stats(let score): deliver(ownPost(score.fields.json, on: VideoSDKFormat.statsTopic))
        case .zone(let crossing): deliver(ownPost(crossing.fieldsForApps.json, on: VideoSDKFormat.zoneTopic))
        case .announcement(let announcement): deliver(ownPost(announcement.data, on: announcement.name))
        case .positionEnded, .record, .subscribers, .seen, .task: break
        }
    }

    private func tellsOfZones(_ topic: String) -> Bool {
        topic == VideoSDKFormat.zoneTopic && context.hub.rules.audience(of: room).hasZones
    }

    /// Participants are not told of their own coming and going.
    private func announce(_ frame: ProtooFrame, about user: UserID) {
        participants.group.broadcast(text: frame.encoded, except: participants.sockets(of: user))
    }

    private func deliver(_ post: Post, replacing key: ExactText? = nil) {
        guard let audience = subscribers[ExactText(post.message.topic)] else { return }
        let frame = ProtooFrame.message(post.message.json).encoded
        guard !post.sendOnly.isEmpty else { return audience.group.broadcast(text: frame, replacing: key) }
        for socket in post.sendOnly.flatMap(audience.sockets) { socket.send(text: frame) }
    }

    /// As text and as a payload, since not every SDK shows its app both.
    private func ownPost(_ data: JSONValue, on topic: String) -> Post {
        var message = PubSubMessage(topic: topic, message: data.string ?? data.text, payload: data.object)
        message.senderID = Self.ownID
        message.senderName = "Gangway"
        return context.stamped(Post(message: message))
    }

    private func post(for signal: Signal) -> Post? {
        VideoSDKFormat.message(for: signal, likes: settings.likes).map { context.stamped(Post(message: $0)) }
    }
}
