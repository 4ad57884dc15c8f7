import Signals
import Time

/// What a format needs to know that a payload or a signal does not say.
package struct FormatContext: Equatable, Sendable {
    private static let usualChannels = (likes: NameTemplate("likes"), presence: NameTemplate("presence-chat"))

    package var room: RoomName?
    /// What a payload that does not name its own signal is.
    package var signal: Signal.Kind?
    /// Wins over a user in the payload.
    package var user: UserID?
    /// Where the payload came, if it came by MQTT.
    package var topic: String?
    /// For a format that must give a time when the signal has none.
    package var now: Timestamp?
    package var likesChannel = usualChannels.likes
    package var presenceChannel = usualChannels.presence
    package var pusherNames = EventNames()
    package var socketIONames = EventNames()
    package var videoSDKLikes = VideoSDKFormat.defaultLikes
    package var limits = AppLimits()
    /// Whether a device may be asked to describe itself again.
    package var mayAskForBirths = false

    package init() {}
}
