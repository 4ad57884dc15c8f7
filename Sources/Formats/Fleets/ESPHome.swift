import JSON
import Signals

/// Availability.
enum ESPHome {
    static let format = Format("esphome", read: read, habits: FleetHabits(usualTopics: ["{user}/status"]))

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        guard payload.context.topic != "homeassistant/status" else {
            return [.skipped("this is Home Assistant's own status")]
        }
        return [try payload.availability(online: ["online"], offline: ["offline"])]
    }
}
