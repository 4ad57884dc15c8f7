import Formats
import JSON
import Signals
import Text
import Time

/// What one participant may do, and what each of their requests means.
struct ParticipantSession {
    enum Action: Equatable {
        case answer(JSONObject)
        case allowEntry
        /// Answered once the hub has admitted the member.
        case join(Signal)
        case subscribe(ExactText)
        case unsubscribe(ExactText)
        case publish(Post)
    }

    enum State { case connected, joining, joined }

    private static let longestName = 256

    let user: UserID
    private(set) var state = State.connected
    private(set) var topics: Set<ExactText> = []
    private var name: String?
    private let signedInfo: JSONValue?
    private var rate: RateLimit

    /// A `name` or `info` is the token's, and wins over what the client says when it joins.
    init(user: UserID, name: String? = nil, info: JSONValue? = nil, limits: AppLimits) {
        self.user = user
        self.name = name
        signedInfo = info
        rate = RateLimit(perSecond: limits.messagesPerSecond)
    }

    mutating func admitted() { state = .joined }

    mutating func received(_ request: ProtooRequest, at now: Seconds, limits: AppLimits) throws(Refusal) -> Action {
        if let answer = NoMedia.answer(to: request) { return .answer(answer) }
        switch request.method {
        case "requestEntry": return .allowEntry
        case "join": return .join(try member(from: request.data, limits: limits))
        case "pubsubSubscribe":
            let topic = try topic(of: request, at: now, limits: limits)
            guard topics.contains(topic) || topics.count < limits.subscriptions else {
                throw Refusal("a participant may subscribe to \(limits.subscriptions) topics")
            }
            topics.insert(topic)
            return .subscribe(topic)
        case "pubsubUnsubscribe":
            let topic = try topic(of: request, at: now, limits: limits)
            topics.remove(topic)
            return .unsubscribe(topic)
        case "pubsubPublish": return .publish(try post(request.data, on: topic(of: request, at: now, limits: limits)))
        default: throw Refusal("'\(request.method.excerpt)' is not served: this door carries PubSub and no media")
        }
    }

    private mutating func member(from data: JSONObject, limits: AppLimits) throws(Refusal) -> Signal {
        guard state == .connected else { throw Refusal("this socket has already joined") }
        let displayName = name ?? data["displayName"]?.string
        guard displayName?.utf8.count ?? 0 <= Self.longestName else {
            throw Refusal("a display name may have \(Self.longestName) bytes")
        }
        let info = signedInfo ?? data["metaData"]?.object?.json
        if let info { try limits.check(info.encoded(), called: "metaData") }
        state = .joining
        name = displayName
        // Other doors' apps take `info` for the backend's word, so what a client says of itself is only data.
        let ownWord: JSONObject? = signedInfo == nil && info != nil ? ["metaData": info] : nil
        return Signal(.presence(online: true), user: user, name: name, info: signedInfo, door: .videosdk, data: ownWord)
    }

    private mutating func topic(of request: ProtooRequest, at now: Seconds, limits: AppLimits) throws(Refusal)
        -> ExactText
    {
        guard state == .joined else { throw Refusal("join the room first") }
        guard rate.admits(at: now) else { throw Refusal("over \(limits.messagesPerSecond) messages a second") }
        guard let topic = request.data["topic"]?.string, (1...Self.longestName).contains(topic.utf8.count) else {
            throw Refusal("a topic is 1 to \(Self.longestName) bytes of text")
        }
        return ExactText(topic)
    }

    private func post(_ data: JSONObject, on topic: ExactText) throws(Refusal) -> Post {
        guard let text = data["message"]?.string else { throw Refusal("a message must be text") }
        let payload = data["payload"] ?? .null
        guard payload == .null || payload.object != nil else { throw Refusal("a payload must be an object") }
        var message = PubSubMessage(topic: topic.text, message: text, payload: payload.object)
        message.senderID = user.text
        message.senderName = name ?? user.text
        return try Post(message, options: data["options"])
    }
}

extension AppLimits {
    /// Refuses at the door what every gateway would refuse when it came back from the broker.
    func check(_ json: Bytes, called what: String) throws(Refusal) {
        try check(size: json.count, of: what)
        guard (try? JSONValue(parsing: json, maxDepth: jsonDepth)) != nil else {
            throw Refusal("\(what) may be \(jsonDepth) deep")
        }
    }
}
