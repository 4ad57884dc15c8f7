import JSON
import Signals
import Text
import Time

package enum WebhookKind: String, CaseIterable, Sendable {
    case channelOccupied = "channel_occupied"
    case channelVacated = "channel_vacated"
    case memberAdded = "member_added"
    case memberRemoved = "member_removed"
    case clientEvent = "client_event"
    case subscriptionCount = "subscription_count"
    case cacheMiss = "cache_miss"
}

/// One item of a webhook's `events`.
struct WebhookEvent: Equatable {
    let kind: WebhookKind
    let channel: ChannelName
    let details: JSONObject

    init(_ kind: WebhookKind, _ channel: ChannelName, _ details: JSONObject = [:]) {
        self.kind = kind
        self.channel = channel
        self.details = details
    }

    /// Nil unless the event is a client's: named as one, and kept from the socket that sent it.
    init?(clientEvent name: String, on channel: ChannelName, data: String, socket: String?, user: UserID?) {
        guard name.begins(with: "client-"), channel.kind != .public, let socket else { return nil }
        self.init(.clientEvent, channel, ["event": name, "data": data, "socket_id": socket, "user_id": user])
    }

    /// Whose share of a full queue it takes.
    var sender: String { details["user_id"]?.string ?? details["socket_id"]?.string ?? channel.text }

    var encoded: Bytes {
        let head: JSONObject = ["name": kind.rawValue, "channel": channel]
        return JSONObject(fields: head.fields + details.fields).encoded()
    }

    static func body(of encodedEvents: [Bytes], at time: Timestamp) -> Bytes {
        Bytes(#"{"time_ms":\#(time.milliseconds),"events":["#) + encodedEvents.joined(separator: Bytes(","))
            + Bytes("]}")
    }
}
