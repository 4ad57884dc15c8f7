import Formats
import JSON
import Signals
import Text
import Time

/// What a socket is sent, apart from signals, which `PusherFormat` writes.
///
/// PusherSwift reads `data` only as a string, except in an error, where it reads only an object.
enum ServerFrame {
    case connectionEstablished(SocketID, activityTimeout: Seconds)
    case pong
    case error(PusherError)
    case subscriptionError(ChannelName, String, Refusal.Cause? = nil)
    /// With each member's presence signal, on a presence channel.
    case subscribed(ChannelName, roster: [Signal]?)
    case event(ChannelEvent)
    case cacheMiss(ChannelName)
    case subscriptionCount(ChannelName, Int)
    case signedIn(userData: String)
    case watchlist(online: [UserID], offline: [UserID])

    var encoded: Bytes { fields.encoded() }

    private var fields: JSONObject {
        switch self {
        case .connectionEstablished(let socket, let timeout):
            // pusher-js rejects a timeout of zero.
            let data: JSONObject = ["socket_id": socket.description, "activity_timeout": max(timeout.rounded(), 1)]
            return ["event": "pusher:connection_established", "data": data.text]
        case .pong:
            return ["event": "pusher:pong", "data": "{}"]
        case .error(let error):
            let data: JSONObject = ["code": error.code?.rawValue.json ?? JSONValue.null, "message": error.message]
            return ["event": "pusher:error", "data": data]
        case .subscriptionError(let channel, let message, let cause):
            let code = cause == .ended || cause == .notFound ? cause : nil
            let data: JSONObject = [
                "type": "AuthError", "error": message, "status": code == nil ? 401 : 404, "code": code?.rawValue,
            ]
            return ["event": "pusher:subscription_error", "channel": channel, "data": data.text]
        case .subscribed(let channel, let roster):
            let data: JSONObject = ["presence": roster.map(Self.presence)]
            return ["event": "pusher_internal:subscription_succeeded", "channel": channel, "data": data.text]
        case .event(let event):
            return ["event": event.name, "channel": event.channel, "data": event.data, "user_id": event.user]
        case .cacheMiss(let channel):
            return ["event": "pusher:cache_miss", "channel": channel, "data": "{}"]
        case .subscriptionCount(let channel, let count):
            let data: JSONObject = ["subscription_count": count]
            return ["event": "pusher_internal:subscription_count", "channel": channel, "data": data.text]
        case .signedIn(let userData):
            let data: JSONObject = ["user_data": userData]
            return ["event": "pusher:signin_success", "data": data.text]
        case .watchlist(let online, let offline):
            let changes = [("online", online), ("offline", offline)].filter { !$0.1.isEmpty }
            let data: JSONObject = ["events": changes.map { ["name": $0, "user_ids": $1] as JSONObject }]
            return ["event": "pusher_internal:watchlist_events", "data": data.text]
        }
    }

    private static func presence(of roster: [Signal]) -> JSONObject {
        // Clients build their lists from `hash`, so a member without info needs a key too.
        let hash = roster.map { JSONObject.Field($0.user.text, PusherFormat.userInfo(of: $0) ?? .null) }
        return ["ids": roster.map(\.user), "hash": JSONObject(fields: hash), "count": roster.count]
    }
}
