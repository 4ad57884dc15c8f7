import Crypto
import Formats
import JSON
import Signals
import Text
import Time

/// Carries messages to the broker, and from it to subscribers.
final class PubSub {
    let audiences: Audiences
    let history: History

    private let context: VideoSDKContext
    private let idPrefix = randomBytes(9).base64URL
    /// Starts high so that all ids have one length, and sort as they were made.
    private var serial = 1 << 42

    init(_ context: VideoSDKContext) {
        (self.context, audiences, history) = (context, Audiences(context.fanout), History(context))
    }

    func publish(_ post: Post, from user: UserID, in room: RoomName) throws(Refusal) {
        let post = stamped(post)
        let payload = post.encoded
        try context.settings.limits.check(payload, called: "a message")
        // A signal is heard by the whole room, so a reaction or position for a few stays within this door.
        if post.sendOnly.isEmpty,
            let signal = try VideoSDKFormat.signal(from: post.message, user: user, likes: context.settings.likes)
        {
            try context.hub.checkLimits(for: signal, in: room)
            // A signal does not say that it persists, so its record goes first, or a subscriber could fall between
            // the two. The current positions are the history of LOCATION.
            if post.persist, signal.kind != .location { history.store(post, in: room) }
            context.hub.publish(signal, in: room, except: nil, .queued)
        } else {
            if let kind = kind(of: post.message, from: user), !context.hub.allows(sending: kind, in: room) {
                throw .notAmongSend(kind, room)
            }
            let address = DoorAddress(.videosdk, room.text)
            context.hub.publish(
                DoorEvent(address: address, name: post.message.topic, payload: payload, user: user), .queued)
            if post.persist { history.store(post, in: room) }
        }
    }

    /// What a new subscriber has missed, oldest first.
    func backlog(of place: RoomTopic, for user: UserID) -> [JSONValue] {
        var messages = history.table.posts(in: place, for: user, at: context.loop.now).map(\.message)
            .filter { isReceived($0, in: place.room) }
        if place.topic.text == VideoSDKFormat.locationTopic {
            messages += context.hub.positions(in: place.room).sorted { $0.user < $1.user }.compactMap(message)
        }
        return messages.map(\.json)
    }

    func announce(_ presence: Signal, in room: RoomName) {
        audiences.withdrawPosition(context.hub.withdrawnKey(by: presence, in: room), in: room)
        audiences.announce(presence, in: room)
    }

    func deliver(_ signal: Signal, in room: RoomName) {
        audiences.withdrawPosition(context.hub.withdrawnKey(by: signal, in: room), in: room)
        guard audiences.isOccupied(room), let message = message(for: signal) else { return }
        audiences.deliver(
            Post(message: message), in: room, replacing: context.hub.replacementKey(for: signal, in: room))
    }

    /// It is read even if nobody here listens, so that a bad one is reported.
    func deliver(_ event: DoorEvent) {
        do throws(Refusal) {
            guard let room = RoomName(event.address.name), context.settings.rooms[room] != nil else {
                throw Refusal("'\(event.address.name.excerpt)' is no room with a videosdk entry")
            }
            var post = try Post(payload: event.payload, limits: context.settings.limits)
            post.message.topic = event.name
            post.message.senderID = event.user?.text ?? post.message.senderID ?? UserID.anonymous.text
            post.message.senderName = post.message.senderName ?? post.message.senderID
            // Only a participant's message is followed by its record.
            if post.persist, event.user != nil { history.keep(post, size: event.payload.count, in: room) }
            if isReceived(post.message, in: room) { audiences.deliver(stamped(post), in: room) }
        } catch {
            context.hub.refuse(event, because: error)
        }
    }

    private func isReceived(_ message: PubSubMessage, in room: RoomName) -> Bool {
        kind(of: message, from: .anonymous).map { context.hub.allows(receiving: $0, in: room) } ?? true
    }

    /// What a message counts as for a room's lists, even if it cannot be read as a signal.
    private func kind(of message: PubSubMessage, from user: UserID) -> Signal.Kind? {
        let kind = VideoSDKFormat.kind(ofTopic: message.topic)
        guard kind == .reaction else { return kind }
        return (try? VideoSDKFormat.signal(from: message, user: user, likes: context.settings.likes))?.kind ?? .reaction
    }

    private func message(for signal: Signal) -> PubSubMessage? {
        VideoSDKFormat.message(for: signal, likes: context.settings.likes).map { stamped(Post(message: $0)).message }
    }

    private func stamped(_ post: Post) -> Post {
        var post = post
        serial += 1
        post.message.id = post.message.id ?? idPrefix + String(serial, radix: 36)
        post.message.timestamp = post.message.timestamp ?? Clock.wall
        return post
    }
}
