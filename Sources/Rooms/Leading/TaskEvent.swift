import Formats
import Signals
import Text

/// What only the leader's tasks are told of a room.
package enum TaskEvent: Equatable, Sendable {
    /// A managed room has ended, and they have had all that was sent in it.
    case roomEnded
    /// The fixes of one message that apps are not shown: those older than the pin, and those that the message's own newest
    /// has passed. The feed publishes the first, and tells the tasks of the rest as moves.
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
    /// Of a fix. It is the same by whatever way, and however often, the fix comes.
    package func id(asFixIn room: RoomName) -> String {
        TaskFeed.id(of: Bytes("\(room) \(user) ") + positionFields.encoded())
    }
}
