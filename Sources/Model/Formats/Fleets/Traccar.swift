import JSON
import Signals
import Time

/// Positions and availability. Many devices share a topic, so the payload names the user.
enum Traccar {
    static let format = Format(
        "traccar", read: read, habits: FleetHabits(usualTopics: ["positions", "events"], speaker: speaker))

    /// A device becomes unknown when it has been silent for too long.
    private static let states = ["deviceOnline": true, "deviceOffline": false, "deviceUnknown": false]

    /// An event is the server's word, and may be about a device that is silent.
    private static func speaker(of payload: ForeignPayload) -> UserID? {
        guard payload["event"] == nil else { return nil }
        return try? payload.user(or: payload["device"]?["uniqueId"] ?? payload["position"]?["deviceId"])
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        try payload.requireObject()
        let name = payload["device"]?["name"]?.string
        func user(of part: JSONValue) throws(Refusal) -> UserID {
            try payload.user(or: payload["device"]?["uniqueId"] ?? part["deviceId"])
        }

        // An event may carry a position, which the positions topic has had already.
        if let event = payload["event"] {
            guard let isOnline = states[event["type"]?.string ?? ""] else {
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
        position.altitude = fix["altitude"]?.measure()
        position.heading = fix["course"]?.measure()
        position.speed = fix["speed"]?.measure(times: ForeignPayload.knot)
        return [
            payload.signal(
                .location(position), by: try user(of: fix), name: name, time: fix["fixTime"].flatMap { Timestamp($0) }
            ).with(data: [
                "alarm": fix["attributes"]?["alarm"]?.string, "battery": fix["attributes"]?["batteryLevel"]?.measure(),
            ])
        ]
    }
}
