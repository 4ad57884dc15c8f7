import JSON
import Signals
import Text

/// Signals as VideoSDK apps know them: PubSub messages, and participants who join and leave.
package enum VideoSDKFormat {
    package static let reactionTopic = "REACTION"
    package static let locationTopic = "LOCATION"
    package static let statsTopic = "STATS"
    package static let zoneTopic = "ZONE"
    package static let joined = "participant-joined"
    package static let left = "participant-left"
    /// VideoSDK has no like, so these reactions stand for one.
    package static let defaultLikes = ["❤️"]

    /// Nil for presence, and for a position that has ended.
    package static func message(for signal: Signal, likes: [String]) -> PubSubMessage? {
        var message = PubSubMessage(topic: reactionTopic, message: "", payload: signal.data)
        switch signal.body {
        case .like(let emoji):
            message.message = emoji.flatMap { isLike($0, likes) ? $0 : nil } ?? likes.first ?? defaultLikes[0]
        case .reaction(let emoji): message.message = emoji
        case .location(let position?):
            message.topic = locationTopic
            message.message = position.text
        case .location(nil), .presence: return nil
        }
        message.id = signal.eventID
        message.timestamp = signal.time
        message.senderID = signal.user.text
        message.senderName = signal.name ?? signal.user.text
        return message
    }

    /// The signal that a topic carries, if any. A like counts as a reaction.
    package static func kind(ofTopic topic: String) -> Signal.Kind? {
        topic == reactionTopic ? .reaction : topic == locationTopic ? .location : nil
    }

    /// Nil for a topic that carries no signal. `user` wins over the message's sender.
    package static func signal(from message: PubSubMessage, user: UserID?, likes: [String]) throws(Refusal) -> Signal? {
        guard let kind = kind(ofTopic: message.topic) else { return nil }
        var signal = try message.signal(kind, user: user)
        if case .reaction(let emoji) = signal.body, isLike(emoji, likes) { signal.body = .like(emoji: emoji) }
        signal.enter(by: .videosdk)
        return signal
    }

    private static func isLike(_ emoji: String, _ likes: [String]) -> Bool {
        func plain(_ text: String) -> some Sequence<Unicode.Scalar> {
            text.unicodeScalars.lazy.filter { $0 != "\u{FE0F}" }
        }
        return likes.contains { plain($0).elementsEqual(plain(emoji)) }
    }
}

extension VideoSDKFormat {
    static let format = Format(
        "videosdk", read: { payload throws(Refusal) in [try decode(payload.value, context: payload.context)] },
        write: { encode($0, likes: $1.videoSDKLikes) }, isForApps: true)

    package static func encode(_ signal: Signal, likes: [String]) -> Bytes? {
        guard case .presence(let online) = signal.body else {
            return message(for: signal, likes: likes)?.json.encoded()
        }
        let participant: JSONObject = ["id": signal.user, "name": signal.name ?? signal.user.text]
        return JSONValue.object(["event": online ? joined : left, "participant": participant]).encoded()
    }

    private static func decode(_ value: JSONValue, context: FormatContext) throws(Refusal) -> Reading {
        if let event = value["event"]?.string, event == joined || event == left {
            let reader = SignalReader(kind: .presence, user: context.user, source: .app)
            return .signal(
                Signal(
                    .presence(online: event == joined),
                    user: try reader.speaker(claimed: value["participant"]?["id"]?.identifier),
                    name: value["participant"]?["name"]?.string, door: .videosdk))
        }
        guard var message = value.object.flatMap(PubSubMessage.init) else {
            if let event = value["event"]?.string {
                return .skipped("the event '\(event.excerpt)' is neither \(joined) nor \(left)")
            }
            throw Refusal(#"not a VideoSDK message such as {"topic":"REACTION","message":"🎉","senderId":"ana"}"#)
        }
        if message.topic.isEmpty { message.topic = context.signal == .location ? locationTopic : reactionTopic }
        guard let signal = try signal(from: message, user: context.user, likes: context.videoSDKLikes) else {
            return .skipped("the topic '\(message.topic.excerpt)' is neither \(reactionTopic) nor \(locationTopic)")
        }
        return .signal(signal)
    }
}
