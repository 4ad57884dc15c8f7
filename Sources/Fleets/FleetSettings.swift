import Formats
import Presence
import Signals

/// `inputs`, `outputs` and `homeassistant`, with what they need from the rest of the file.
package struct FleetSettings: Equatable, Sendable {
    package var inputs: [InputRule] = []
    package var outputs: [OutputRule] = []
    package var homeAssistant: HomeAssistantSettings?
    package var limits = PresenceLimits()
    package var appLimits = AppLimits()
    /// How the apps' formats name things in each room.
    package var formats = RoomCatalog<FormatContext>()

    package init() {}

    func formatContext(for room: RoomName) -> FormatContext {
        var context = formats[room] ?? FormatContext()
        (context.room, context.limits) = (room, appLimits)
        return context
    }
}
