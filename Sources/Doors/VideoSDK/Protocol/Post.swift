import Formats
import JSON
import Signals
import Text

/// A PubSub message with its publisher's options, as it crosses the broker.
struct Post: Equatable {
    var message: PubSubMessage
    /// Empty for everyone.
    var sendOnly: [UserID] = []
    var persist = false

    var encoded: Bytes {
        var object = message.json.object ?? [:]
        if !sendOnly.isEmpty { object["sendOnly"] = sendOnly.json }
        if persist { object["persist"] = .bool(true) }
        return object.encoded()
    }

    func isFor(_ user: UserID) -> Bool { sendOnly.isEmpty || sendOnly.contains(user) }

    /// What it counts as for a room's lists, even if it cannot be read as a signal.
    func signalKind(likes: [String]) -> Signal.Kind? {
        let kind = VideoSDKFormat.kind(ofTopic: message.topic)
        guard kind == .reaction else { return kind }
        return (try? VideoSDKFormat.signal(from: message, user: .anonymous, likes: likes))?.kind ?? .reaction
    }
}

extension Post {
    /// Options that cannot be read are refused, or a message meant for a few could reach everyone.
    init(_ message: PubSubMessage, options: JSONValue?) throws(Refusal) {
        self.init(message: message)
        guard let options, options != .null else { return }
        guard options.object != nil else { throw Refusal("options must be an object") }
        persist = options["persist"]?.bool == true
        guard let listed = options["sendOnly"], listed != .null else { return }
        let users = listed.array?.compactMap { $0.identifier.flatMap(UserID.init) }
        guard let users, users.count == listed.array?.count else {
            throw Refusal("sendOnly must be a list of participant ids")
        }
        sendOnly = Set(users).sorted()
    }

    init(_ event: DoorEvent, limits: AppLimits) throws(Refusal) {
        try self.init(payload: event.payload, limits: limits)
        message.topic = event.name
        message.senderID = event.user?.text ?? message.senderID ?? UserID.anonymous.text
        message.senderName = message.senderName ?? message.senderID
    }

    /// From the broker: an object with a `message`, or other text, which is then the message itself.
    /// Text that opens with `{` must be JSON.
    init(payload: Bytes, limits: AppLimits) throws(Refusal) {
        guard let text = payload.text else { throw Refusal("a PubSub message must be UTF-8") }
        var value = JSONValue.null
        if payload.first(where: { !$0.isSpace }) == UInt8(ascii: "{") {
            do { value = try JSONValue(parsing: payload, maxDepth: limits.jsonDepth) } catch {
                throw Refusal(error.description)
            }
        }
        try self.init(
            value.object.flatMap(PubSubMessage.init) ?? PubSubMessage(topic: "", message: text), options: value)
    }
}
