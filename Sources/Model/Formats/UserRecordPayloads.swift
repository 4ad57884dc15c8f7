import JSON
import Signals
import Text
import Time

extension LastSeen {
    /// Nil for an empty payload, which erases it.
    package init?(_ payload: JSONValue, of user: UserID) throws(Refusal) {
        guard !payload.isEmptyPayload else { return nil }
        guard let time = payload["last_seen"].flatMap({ Timestamp($0) }) else {
            throw Refusal("gateways write when a user was last seen; an empty retained message erases it")
        }
        let location = payload["position"].flatMap { try? SignalPayload.read($0, as: .location, user: user) }
        self.init(user, name: payload["name"]?.string, time: time, location: location?.position == nil ? nil : location)
    }

    package func fields(in room: RoomName) -> JSONObject {
        ["room": room, "user": user, "name": name, "last_seen": time, "position": location?.positionFields]
    }
}

extension ZoneCrossing {
    /// An empty payload is a leaving of which no more is known.
    package init(_ payload: JSONValue, of visit: ZoneVisit) throws(Refusal) {
        guard let isInside = payload.isEmptyPayload ? false : payload["inside"]?.bool else {
            throw Refusal("gateways write who is in a zone, from the positions and the room's zones in bridge.yml")
        }
        self.init(
            of: visit.user, zone: visit.zone, isInside: isInside, time: payload["time"].flatMap { Timestamp($0) },
            position: try? Position(checkingLat: payload["lat"] ?? .null, lon: payload["lon"] ?? .null),
            reason: payload["reason"]?.string.flatMap(Reason.init))
        eventID = payload["event_id"]?.string
        entered = payload["entered"].flatMap { Timestamp($0) }
        data = payload["data"]
    }
}

extension Signal {
    /// Of a location: where, when, and the sender's other fields.
    package var positionFields: JSONObject {
        var fields = JSONObject()
        if let position { fields.add(position) }
        fields.add("time", time)
        fields.add("data", data)
        return fields
    }
}
