import Signals
import Time

package struct HomeAssistantSettings: Equatable, Sendable {
    /// Home Assistant's discovery prefix.
    package var prefix = "homeassistant"
    /// Nil for every room.
    package var rooms: Set<RoomName>?
    /// How long a user or a room may be away before its entities are removed.
    package var removeAfter: Seconds = 86_400

    package init() {}

    /// Every topic that is published to. The placeholders only stand for levels that vary.
    package var topics: String { prefix + "/{signal}/gangway_{room}/{user}/{signal}" }
}
