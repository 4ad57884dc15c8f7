import Signals

/// A room's topics that are neither signals nor tables, below the root.
package enum RoomTopic {
    /// The level under which the recorder is asked about each user.
    package static let track = "track"

    package static func ended(_ room: RoomName) -> String { "\(room)/ended" }

    package static func announcement(_ name: String, in room: RoomName) -> String { "\(room)/event/\(name)" }
}
