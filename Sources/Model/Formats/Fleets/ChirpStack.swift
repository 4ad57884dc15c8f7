import JSON
import Signals
import Text
import Time

/// ChirpStack v4, a LoRaWAN server. It has no word for offline, so presence needs a `timeout`.
enum ChirpStack {
    static let format = Format(
        "chirpstack", parse: parse, read: read,
        habits: FleetHabits(
            usualTopics: ["application/+/device/{user}/event/+"], reasonToSkip: reasonToSkip,
            speaker: { try? user(of: $0) }, decoded: { $0["object"] }, hasButtons: true, wrapsFields: true))

    private static func parse(_ payload: Bytes, limits: AppLimits) throws(Refusal) -> JSONValue {
        // The tag and length of `deduplication_id`, with which its protobuf begins.
        guard !payload.starts(with: [0x0A, 36]) else {
            throw Refusal("this is protobuf; set json=true in ChirpStack's MQTT integration")
        }
        return try JSONValue(devicePayload: payload, limits: limits)
    }

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        ["/event/log", "/event/txack", "/event/ack", "/command/down"].contains(where: topic.ends)
            ? "this is the server's word, not the device's" : nil
    }

    private static func user(of payload: ForeignPayload) throws(Refusal) -> UserID {
        try payload.user(or: payload["deviceInfo"]?["devEui"])
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        try payload.requireObject()
        let user = try user(of: payload)
        let decoded = payload["object"]
        var wrapped = WrappedFields(fields: payload.value.overlaid(with: decoded), payload: payload, user: user)
        wrapped.name = payload["deviceInfo"]?["deviceName"]?.string
        wrapped.time = payload["time"].flatMap { Timestamp($0) }
        wrapped.id = payload["deduplicationId"]
        let solved = wrapped.foundLocations(in: payload["location"])
        let locations = solved.isEmpty ? wrapped.locations(decodedAs: decoded) : solved
        let readings = locations + [wrapped.press].compactMap { $0 }
        guard readings.isEmpty else { return readings }
        let isUndecoded = decoded == nil && payload["data"] != nil
        return [wrapped.name.map { .name(user, $0) }].compactMap { $0 }
            + [
                .skipped(
                    isUndecoded ? "it has no object; give the device's profile a codec" : "the event has no position")
            ]
    }
}
