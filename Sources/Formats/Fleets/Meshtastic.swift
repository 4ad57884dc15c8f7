import JSON
import Signals
import Text
import Time

/// Positions, names and availability. The topic names the node that relayed a packet, and the payload its sender.
enum Meshtastic {
    static let format = Format(
        "meshtastic", read: read, habits: FleetHabits(usualTopics: usualTopics, reasonToSkip: reasonToSkip))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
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

    private static var usualTopics: [String] {
        ["msh", "msh/+", "msh/+/+", "msh/+/+/+"].flatMap { [$0 + "/2/json/#", $0 + "/2/stat/{user}"] }
    }

    private static func reasonToSkip(topic: String) -> String? {
        let levels = topic.fields(separatedBy: "/")
        let isProtobuf = zip(levels, levels.dropFirst()).contains { $0 == "2" && ["e", "c", "map"].contains($1) }
        return isProtobuf ? "only JSON packets are read" : nil
    }
}
