import JSON
import Signals
import Text

/// The payloads of the signal topics: written in one form, read in the many that people and devices send.
package enum SignalPayload {
    /// `user` is the topic's, and wins over any in the payload.
    package static func read(
        _ payload: Bytes, as kind: Signal.Kind, user: UserID?, limits: AppLimits
    ) throws(Refusal) -> Signal {
        try read(JSONValue(devicePayload: payload, limits: limits), as: kind, user: user)
    }

    package static func read(_ value: JSONValue, as kind: Signal.Kind, user: UserID?) throws(Refusal) -> Signal {
        try SignalReader(kind: kind, user: user, source: .topic).read(value)
    }

    /// For where no topic names the user, so that an empty payload would say nothing.
    package static func endOfPosition(of user: UserID, in room: RoomName) -> JSONObject {
        ["signal": "location", "room": room, "user": user, "ended": true]
    }

    /// A position that has ended is written as nothing, which is what removes a retained message.
    package static func write(_ signal: Signal, room: RoomName?) -> Bytes {
        var object = JSONObject()
        object.fields.reserveCapacity(12)
        object.add("signal", signal.kind.rawValue)
        object.add("room", room)
        object.add("user", signal.user)
        if case .presence(let online) = signal.body { object.add("online", online) }
        object.add("name", signal.name)
        switch signal.body {
        case .like(let emoji): object.add("emoji", emoji)
        case .reaction(let emoji): object.add("emoji", emoji)
        case .location(let position?): object.add(position)
        case .location(nil): return []
        case .presence: break
        }
        object.add("info", signal.info)
        if signal.isGuest, signal.kind == .presence { object.add("guest", true) }
        object.add("ttl", signal.ttl)
        object.add("event_id", signal.eventID)
        object.add("time", signal.time)
        object.add("via", signal.via)
        object.add("data", signal.data)
        return object.encoded()
    }
}
