import JSON
import Signals

/// Availability.
enum ESPHome {
    static let format = Format(
        "esphome", read: read, habits: FleetHabits(usualTopics: ["{user}/status"], reasonToSkip: reasonToSkip))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        [try payload.availability(online: ["online"], offline: ["offline"])]
    }

    private static func reasonToSkip(topic: String, user: String?) -> String? {
        ["homeassistant/status", "hass/status"].contains(topic) ? "this is Home Assistant's own status" : nil
    }
}
