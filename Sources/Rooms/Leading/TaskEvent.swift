import Formats
import Signals
import Text

/// What only the leader's tasks are told of a room.
package enum TaskEvent: Equatable, Sendable {
    /// A managed room has ended, and they have had all that was sent in it.
    case roomEnded
    /// The fixes of one message that apps are not shown. `late` are older than the pin, and the feed publishes them on
    /// the late topic. `passed` were superseded by a newer fix in the same message, and the tasks hear them as moves.
    case unshown(late: [Signal], passed: [Signal])
    /// A late fix has come on its own topic.
    case late(Signal)
    /// A position was deleted by its sender, and has not merely ended.
    case withdrawn(UserID)
    /// The user is being erased, so all that goes on about them must end.
    case erasing(UserID)
    /// Those endings have had their chance to be delivered, and whatever is left of the user must go.
    case erased(UserID)
}

extension Signal {
    /// An event id made from a fix's content, so it is the same however often, and by whatever way, the fix arrives.
    package func id(asFixIn room: RoomName) -> String {
        TaskFeed.id(of: Bytes("\(room) \(user) ") + positionFields.encoded())
    }
}
