import Signals
import Text

package struct HomeAssistantSettings: Equatable, Sendable {
    /// Home Assistant's discovery prefix.
    package var prefix = "homeassistant"
    /// Nil for every room.
    package var rooms: Set<RoomName>?
    /// How long a user or a room may be away before its entities are removed.
    package var removeAfter: Seconds = 86_400

    package init() {}

    /// Every topic that is published to.
    package var topics: TopicPattern { TopicPattern(covering: prefix + "/{component}/gangway_{root}/{object}/{leaf}") }
}
