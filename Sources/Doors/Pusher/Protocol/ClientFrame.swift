import JSON
import Signals
import Text

/// What a socket sends.
enum ClientFrame: Equatable {
    case ping
    case pong
    case signIn(SignInRequest)
    case subscribe(SubscribeRequest)
    case unsubscribe(ChannelName)
    case event(ChannelEvent)

    init(parsing bytes: Bytes, limits: AppLimits) throws(PusherError) {
        // The frame wraps its data in one more level.
        let frame = try Self.parse(bytes, "the frame", maxDepth: limits.jsonDepth + 1)
        guard let name = frame["event"]?.string else { throw PusherError("a frame is an object with a string 'event'") }
        switch name {
        case "pusher:ping": self = .ping
        case "pusher:pong": self = .pong
        case "pusher:signin":
            let data = try Self.fields(of: frame, limits: limits)
            guard let auth = data["auth"]?.string, let userData = data["user_data"]?.string else {
                throw SignIn.refusal("'auth' and 'user_data' must be strings")
            }
            self = .signIn(SignInRequest(auth: auth, userData: userData))
        case "pusher:subscribe":
            let data = try Self.fields(of: frame, limits: limits)
            self = .subscribe(
                SubscribeRequest(
                    channel: try Self.channel(in: data), auth: try Self.string("auth", in: data),
                    channelData: try Self.string("channel_data", in: data)))
        case "pusher:unsubscribe": self = .unsubscribe(try Self.channel(in: Self.fields(of: frame, limits: limits)))
        case _ where name.begins(with: "client-"): self = .event(try Self.event(name, in: frame, limits: limits))
        default: throw PusherError("unknown event '\(name.excerpt)'; a client event's name starts with 'client-'")
        }
    }

    private static func event(_ name: String, in frame: JSONValue, limits: AppLimits) throws(PusherError)
        -> ChannelEvent
    {
        let channel = try channel(in: frame)
        // PusherSwift calls no binding for data that is not a string, so an object is serialised here, once.
        let data = frame["data"].map { $0.string ?? $0.text } ?? "{}"
        do {
            try limits.check(size: data.utf8.count, of: "the data of '\(name.excerpt)'")
            return try ChannelEvent(channel: channel, name: name, data: data)
        } catch {
            throw PusherError(error.description)
        }
    }

    /// A request's `data`, which some clients wrap in a string.
    private static func fields(of frame: JSONValue, limits: AppLimits) throws(PusherError) -> JSONValue {
        guard let text = frame["data"]?.string else { return frame["data"] ?? .null }
        return try parse(Bytes(text), "'data'", maxDepth: limits.jsonDepth)
    }

    private static func channel(in fields: JSONValue) throws(PusherError) -> ChannelName {
        guard let name = fields["channel"]?.string else { throw PusherError("'channel' is missing or not a string") }
        guard let channel = ChannelName(name) else { throw PusherError("'\(name.excerpt)': \(ChannelName.rule)") }
        return channel
    }

    private static func string(_ key: String, in fields: JSONValue) throws(PusherError) -> String? {
        guard let value = fields[key], value != .null else { return nil }
        guard let text = value.string else { throw PusherError("'\(key)' must be a string") }
        return text
    }

    private static func parse(_ bytes: Bytes, _ what: String, maxDepth: Int) throws(PusherError) -> JSONValue {
        do { return try JSONValue(parsing: bytes, maxDepth: maxDepth) } catch {
            throw PusherError("cannot read \(what): \(error)")
        }
    }
}

struct SubscribeRequest: Equatable {
    let channel: ChannelName
    var auth: String?
    /// Exactly as it was signed.
    var channelData: String?
}
