import JSON
import Signals
import Text
import Time

/// The Things Stack v3, a LoRaWAN server. It has no word for offline, so presence needs a `timeout`.
enum ThingsStack {
    static let format = Format(
        "ttn", read: read,
        habits: FleetHabits(
            usualTopics: ["up", "join", "location/solved"].map { "v3/+/devices/{user}/" + $0 },
            reasonToSkip: { topic, _ in topic.contains(text: "/down/") ? "this is a downlink" : nil },
            speaker: { try? user(of: $0) }, decoded: { $0["uplink_message"]?["decoded_payload"] }, hasButtons: true,
            wrapsFields: true))

    private static func user(of payload: ForeignPayload) throws(Refusal) -> UserID {
        try payload.user(or: payload["end_device_ids"]?["device_id"])
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        try payload.requireObject()
        let uplink = payload["uplink_message"]
        let decoded = uplink?["decoded_payload"]
        var wrapped = WrappedFields(
            fields: payload.value.overlaid(with: decoded), payload: payload, user: try user(of: payload))
        wrapped.time = (uplink?["received_at"] ?? payload["received_at"]).flatMap { Timestamp($0) }
        if let solved = payload["location_solved"] {
            let position = try position(solved["location"] ?? .null)
            let last = payload.memory?.lastPosition(of: wrapped.user, in: payload.context)
            // It may come before its uplink, which alone has the fields that the rule's paths name.
            let isRead =
                !payload.mapping.paths.isEmpty
                || (last?.lat.value, last?.lon.value) == (position.lat.value, position.lon.value)
            guard !isRead || solved["service"]?.string != "frm-payload" else {
                return [.skipped("its uplink has this position")]
            }
            return [wrapped.location(at: position)]
        }
        guard let uplink else { return [.skipped("this is no uplink and no solved location")] }
        // The count starts again with each session, and is left out while it is zero.
        wrapped.id = .string((uplink["session_key_id"]?.string ?? "") + (uplink["f_cnt"]?.identifier ?? "0"))
        // One that the console simulates has no count of its own.
        if payload["simulated"]?.bool == true { wrapped.id = payload["received_at"] ?? uplink["received_at"] }

        // Not the uplink's `locations`, in which the stack repeats what it has stored.
        let readings = wrapped.locations(decodedAs: decoded) + [wrapped.press].compactMap { $0 }
        guard readings.isEmpty else { return readings }
        return [
            .skipped(
                decoded == nil ? "it has no decoded_payload; give the device a formatter" : "the uplink has no position"
            )
        ]
    }

    /// The stack leaves out a field that is zero.
    private static func position(_ location: JSONValue) throws(Refusal) -> Position {
        var position = try Position(checkingLat: location["latitude"] ?? 0.json, lon: location["longitude"] ?? 0.json)
        position.altitude = location["altitude"]?.measure()
        position.accuracy = location["accuracy"]?.measure()
        return position
    }
}
