import JSON
import Signals
import Text

/// Availability, button presses and GPS readings.
enum Tasmota {
    static let format = Format(
        "tasmota", read: read,
        habits: FleetHabits(
            usualTopics: ["tele/{user}/LWT", "stat/{user}/RESULT", "tele/{user}/SENSOR"],
            furtherTopics: (1...8).map { "stat/{user}/BUTTON\($0)" }, reasonToSkip: reasonToSkip,
            holdsState: { $0.ends(with: "/SENSOR") }, hasButtons: true))

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        if topic.fields(separatedBy: "/").contains("cmnd") { return "this is a command" }
        return ["tasmotas", "sonoffs", "discovery"].contains(user) ? "this is no one device's topic" : nil
    }

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.topicEnds(with: "/LWT") || payload.word == "online" || payload.word == "offline" {
            return [try payload.availability(online: ["online"], offline: ["offline"])]
        }
        var readings: [Reading] = []
        for field in payload.value.object?.fields ?? [] where field.key.begins(with: "Button") {
            guard let action = field.value["Action"]?.string?.lowercased(), action != "clear" else { continue }
            let button = field.key.removing(prefix: "Button").flatMap { Int($0) }
            readings.append(try payload.press(action, by: payload.user(), button: button))
        }
        if let action = payload["ACTION"]?.string?.lowercased(), action != "clear" {
            let button = payload.context.topic?.fields(separatedBy: "/").last?.removing(prefix: "BUTTON")
            readings.append(try payload.press(action, by: payload.user(), button: button.flatMap { Int($0) }))
        }
        // Newer firmware begins these keys with a capital.
        let gpsFields = (payload["GPS"] ?? payload.value).object?.fields ?? []
        let gps = JSONObject(fields: gpsFields.map { .init($0.key.lowercased(), $0.value) })
        if gps["lat"] != nil || gps["lon"] != nil {
            readings.append(Reading { () throws(Refusal) in try location(gps, in: payload) })
        }
        return readings.isEmpty ? [.skipped("the report has no button action and no position")] : readings
    }

    private static func location(_ gps: JSONObject, in payload: ForeignPayload) throws(Refusal) -> Reading {
        let quality = gps["fix"]?.string?.lowercased() ?? ""
        guard !quality.begins(with: "no "), !quality.begins(with: "time only") else { return .noFix }
        var position = try Position(checkingLat: gps["lat"], lon: gps["lon"])
        position.altitude = gps["alt"]?.measure()
        position.accuracy = gps["hacc"]?.measure()
        position.speed = gps["spd"]?.measure(times: ForeignPayload.kilometrePerHour)
        position.heading = gps["hdng"]?.measure()
        return position.isNullIsland ? .noFix : payload.signal(.location(position), by: try payload.user())
    }
}
