import JSON
import Signals
import Text
import Time

/// Positions, names and availability. The topic names the node that relayed a packet, and the payload its sender.
enum Meshtastic {
    static let format = Format(
        "meshtastic", read: read,
        habits: FleetHabits(usualTopics: usualTopics, reasonToSkip: reasonToSkip, speaker: sender))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.word != nil { return [try payload.availability(online: ["online"], offline: ["offline"])] }
        guard let type = payload["type"]?.string, type == "position" || type == "nodeinfo" else {
            return [.skipped("the packet is no position and no node info")]
        }
        guard let user = sender(of: payload) else { throw Refusal("'from' is not a 32-bit node number") }
        let body = payload["payload"]
        guard type == "position" else {
            return [body?["longname"]?.string.map { .name(user, $0) } ?? .skipped("the node has no name")]
        }

        // Before firmware 2.5.5 a waypoint had this type too.
        guard body?["locked_to"] == nil, body?["expire"] == nil else { return [.skipped("this is a waypoint")] }
        func degrees(_ key: String) -> JSONValue? { body?[key].map { $0.measure(times: 1e-7, places: 7)?.json ?? $0 } }
        guard body?["latitude_i"] != nil || body?["longitude_i"] != nil || body?.object == nil else { return [.noFix] }
        var position = try Position(checkingLat: degrees("latitude_i"), lon: degrees("longitude_i"))
        guard !position.isNullIsland else { return [.noFix] }
        position.altitude = body?["altitude"]?.measure()
        let speed = body?["ground_speed"]
        if hasKilometresPerHour(body) { position.speed = speed?.measure(times: ForeignPayload.kilometrePerHour) }
        // A node's own receiver gives hundred-thousandths of a degree, and a phone whole degrees.
        position.heading = body?["ground_track"].flatMap { $0.measure(times: $0.number?.value ?? 0 > 360 ? 1e-5 : 1) }
        position.accuracy = body?["precision_bits"]?.number?.integer.flatMap(accuracy)
        let time = [body?["timestamp"], body?["time"]].lazy.compactMap { $0.flatMap { Timestamp($0) } }.first
        let fix = payload.signal(.location(position), by: user, time: time, id: payload["id"])
        return [fix.with(data: ["ground_speed": position.speed == nil ? speed : nil])]
    }

    /// A node's own receiver gives km/h, and an Android phone m/s. Only a receiver has these marks.
    private static func hasKilometresPerHour(_ body: JSONValue?) -> Bool {
        func number(_ key: String) -> Double { body?[key]?.number?.value ?? 0 }
        return number("ground_speed") == 0 || number("ground_track") > 360 || number("sats_in_view") > 0
            || number("PDOP") > 0
    }

    /// Before firmware 2.2.0, `from` was signed.
    private static func sender(of payload: ForeignPayload) -> UserID? {
        guard let from = payload["from"]?.number?.integer, (-0x8000_0000...0xFFFF_FFFF).contains(from) else {
            return nil
        }
        return UserID("!" + [24, 16, 8, 0].map { UInt8(truncatingIfNeeded: from >> $0) }.hex)
    }

    /// A channel may keep only the first bits of each coordinate, and give the middle of the cell that they leave.
    private static func accuracy(ofBits bits: Int) -> JSONNumber? {
        let metresInUnit = 111_320 * 1e-7
        return (1..<32).contains(bits) ? JSONNumber(Double(1 << (31 - bits)) * metresInUnit, places: 0) : nil
    }

    private static var usualTopics: [String] {
        ["msh", "msh/+", "msh/+/+", "msh/+/+/+"].flatMap { [$0 + "/2/json/#", $0 + "/2/stat/{user}"] }
    }

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        let levels = topic.fields(separatedBy: "/")
        let isProtobuf = zip(levels, levels.dropFirst()).contains { $0 == "2" && ["e", "c", "map"].contains($1) }
        return isProtobuf ? "only JSON packets are read" : nil
    }
}
