import JSON
import Signals
import Text
import Time

enum OwnTracks {
    static let format = Format(
        "owntracks", read: read, write: { encode($0, now: $1.now) },
        habits: FleetHabits(
            usualTopics: ["owntracks/{user}/+"], topics: topics, device: device, reasonToSkip: reasonToSkip,
            holdsState: { !isBelowDevice($0) }))

    private static func isBelowDevice(_ topic: String) -> Bool {
        ["/info", "/event", "/waypoint", "/waypoints", "/status", "/step", "/beacon", "/dump"].contains(
            where: topic.ends)
    }

    private static func device(on topic: String) -> String? {
        topic.fields(separatedBy: "/").dropLast(isBelowDevice(topic) ? 1 : 0).last
    }

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        topic.ends(with: "/cmd") ? "this is a command to the phone" : nil
    }

    /// A user's card, with their name, is a level below their locations.
    private static func topics(givenBy topic: String) -> [String] {
        topic.ends(with: "#") ? [topic] : [topic, topic + "/info"]
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.word == "" { return [.skipped("a retained message was cleared")] }
        try payload.requireObject()
        guard let type = payload["_type"]?.string else { throw Refusal("an OwnTracks message has a _type") }
        switch type {
        case "location":
            let user = try payload.user(or: payload["tid"])
            var position = try Position(checkingLat: payload["lat"], lon: payload["lon"])
            guard !position.isNullIsland else { return [.signOfLife(user), .noFix] }
            position.accuracy = payload["acc"]?.measure()
            position.altitude = payload["alt"]?.measure()
            position.speed = payload["vel"]?.measure(times: ForeignPayload.kilometrePerHour)
            position.heading = payload["cog"]?.measure()
            return [
                .signOfLife(user),
                payload.signal(.location(position), by: user, time: payload["tst"].flatMap { Timestamp($0) })
                    .with(data: ["battery": payload["batt"]?.measure()]),
            ]
        // Its `tst` is when the app connected, so it is left out.
        case "lwt": return [payload.signal(.presence(online: false), by: try payload.user(or: payload["tid"]))]
        case "card":
            guard let name = payload["name"]?.string else { return [.skipped("the card has no name")] }
            return [.name(try payload.user(or: payload["tid"]), name)]
        case "encrypted": return [.skipped("it is encrypted; remove the app's encryption key, and use TLS")]
        default: return [.skipped("an OwnTracks '\(type.excerpt)' is no signal")]
        }
    }

    /// OwnTracks takes whole numbers for all but the coordinates, and labels a pin with two characters.
    private static func encode(_ signal: Signal, now: Timestamp?) -> Bytes? {
        func whole(_ number: JSONNumber?, in unit: Double = 1) -> JSONNumber? {
            number.flatMap { JSONNumber($0.value / unit, places: 0) }
        }
        let seconds = (signal.time ?? now).map { $0.milliseconds / 1000 }
        let label = String(signal.user.text.suffix(2))
        switch signal.body {
        case .location(let position?):
            let message: JSONObject = [
                "_type": "location", "lat": position.lat, "lon": position.lon, "tst": seconds, "tid": label,
                "acc": whole(position.accuracy), "alt": whole(position.altitude),
                "vel": whole(position.speed, in: ForeignPayload.kilometrePerHour), "cog": whole(position.heading),
            ]
            return message.encoded()
        case .presence(online: false): return (["_type": "lwt", "tst": seconds] as JSONObject).encoded()
        case .location(nil), .presence, .like, .reaction: return nil
        }
    }
}
