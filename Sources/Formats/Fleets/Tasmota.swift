import JSON
import Signals
import Text

/// Availability, button presses and GPS readings.
enum Tasmota {
    static let format = Format(
        "tasmota", read: read,
        habits: FleetHabits(
            usualTopics: ["tele/{user}/LWT", "stat/{user}/RESULT", "tele/{user}/SENSOR"], hasButtons: true))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.topicEnds(with: "/LWT") || payload.word == "online" || payload.word == "offline" {
            return [try payload.availability(online: ["online"], offline: ["offline"])]
        }
        var readings: [Reading] = []
        for field in payload.value.object?.fields ?? [] where field.key.begins(with: "Button") {
            guard let action = field.value["Action"]?.string?.lowercased(), action != "clear" else { continue }
            readings.append(try payload.press(action, by: payload.user()))
        }
        if case let gps = payload["GPS"] ?? payload.value, gps["lat"] != nil || gps["lon"] != nil {
            var position = try Position(checkingLat: gps["lat"], lon: gps["lon"])
            position.altitude = gps["alt"]?.measure()
            readings.append(
                position.isNullIsland ? .noFix : payload.signal(.location(position), by: try payload.user()))
        }
        return readings.isEmpty ? [.skipped("the report has no button action and no position")] : readings
    }
}
