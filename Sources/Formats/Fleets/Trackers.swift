import JSON
import Signals
import Text

/// The services that put many devices on one topic, and so name the user in the payload.
enum Trackers {
    static func readTraccar(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
        try payload.requireObject()
        let name = payload["device"]?["name"]?.string
        func user(of part: JSONValue) throws(Refusal) -> UserID {
            try payload.user(or: payload["device"]?["uniqueId"] ?? part["deviceId"])
        }

        // An event may carry a position, which the positions topic has had already.
        if let event = payload["event"] {
            guard let isOnline = ["deviceOnline": true, "deviceOffline": false][event["type"]?.string ?? ""] else {
                return [.skipped("the event is not about availability")]
            }
            return [payload.signal(.presence(online: isOnline), by: try user(of: event), name: name)]
        }
        guard let fix = payload["position"] else { throw Refusal("a Traccar message has a position or an event") }
        guard fix["valid"]?.bool != false else { return [.noFix] }
        var position = try Position(checkingLat: fix["latitude"], lon: fix["longitude"])
        guard !position.isNullIsland else { return [.noFix] }
        // Traccar writes 0 for an accuracy that it does not know.
        position.accuracy = fix["accuracy"]?.measure().flatMap { $0.value > 0 ? $0 : nil }
        (position.altitude, position.heading) = (fix["altitude"]?.measure(), fix["course"]?.measure())
        position.speed = fix["speed"]?.measure(times: FleetPayload.knot)
        return [
            payload.signal(
                .location(position), by: try user(of: fix), name: name, time: fix["fixTime"].flatMap { Timestamp($0) })
        ]
    }

    static func isMeshtasticProtobuf(topic: String) -> Bool {
        let levels = topic.fields(separatedBy: "/")
        return zip(levels, levels.dropFirst()).contains { $0 == "2" && ["e", "c", "map"].contains($1) }
    }

    static func readMeshtastic(_ payload: FleetPayload) throws(Refusal) -> [Reading] {
        if payload.word != nil { return [try payload.availability(online: ["online"], offline: ["offline"])] }
        guard let type = payload["type"]?.string, type == "position" || type == "nodeinfo" else {
            return [.skipped("the packet is no position and no node info")]
        }
        // The topic names the node that relayed it. Before firmware 2.2.0, `from` was signed.
        guard let from = payload["from"]?.number?.integer, (-0x8000_0000...0xFFFF_FFFF).contains(from),
            let user = UserID("!" + [24, 16, 8, 0].map { UInt8(truncatingIfNeeded: from >> $0) }.hex)
        else { throw Refusal("'from' is not a 32-bit node number") }
        let body = payload["payload"]
        guard type == "position" else {
            return [body?["longname"]?.string.map { .name(user, $0) } ?? .skipped("the node has no name")]
        }

        func degrees(_ key: String) -> JSONValue? { body?[key].map { $0.measure(times: 1e-7, places: 7)?.json ?? $0 } }
        guard body?["latitude_i"] != nil || body?["longitude_i"] != nil || body?.object == nil else { return [.noFix] }
        var position = try Position(checkingLat: degrees("latitude_i"), lon: degrees("longitude_i"))
        guard !position.isNullIsland else { return [.noFix] }
        position.altitude = body?["altitude"]?.measure()
        let time = body?["time"].flatMap { Timestamp($0) }
        return [payload.signal(.location(position), by: user, time: time, id: payload["id"])]
    }
}
