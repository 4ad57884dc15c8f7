import Signals
import Text
import Time

/// One kind of retained record of a door, such as a channel's cached event.
package struct DoorRecordKind {
    /// Its path after the door's address, such as `history/<topic>/<id>`.
    package let form: String
    /// Throws for a record that is not of this kind, and gives its own time if it has one.
    package let check: (DoorRecord) throws(Refusal) -> Timestamp?
    /// Nil if it is only passed on as an event, and not kept.
    package var limits: RecordLimits?
    /// False for a sound record that has no use under the present settings.
    package var isWanted: (DoorRecord) -> Bool = { _ in true }
    /// The record that an event leaves behind. It is kept as the event is delivered, ahead of the broker's copy, so that
    /// no subscriber falls between the two.
    package var leftBy: ((RoomEvent, Place) -> DoorRecord?)?
    /// The leader retains what events leave. Otherwise their senders do.
    package var isWrittenByLeader = false

    let folder: String
    private let depth: Int

    package init(_ form: String, check: @escaping (DoorRecord) throws(Refusal) -> Timestamp?) {
        let levels = form.fields(separatedBy: "/")
        self.form = form
        self.check = check
        folder = levels[0]
        depth = levels.count
    }

    func fits(_ path: [String]) -> Bool { path.count == depth && path[0] == folder }
}

/// How many records of one kind are kept.
package struct RecordLimits {
    package enum Overflow { case evictOldest, ignoreNewest }

    /// Over all rooms.
    package var count = Int.max
    package var bytes = Int.max
    /// The least size that a record counts as, so that the limit on bytes also bounds the number of retained messages.
    package var leastBytes = 0
    /// For the records whose paths differ only in their last level.
    package var countInFolder = Int.max
    package var bytesInFolder = Int.max
    package var lifetime = Seconds.infinity
    package var overflow = Overflow.evictOldest

    package init() {}
}
