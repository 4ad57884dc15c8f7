import Rooms
import Signals
import Time

/// The fixes that inputs have sent and that have not come back, so that a device's next is judged against its last.
struct RelayedFixes {
    /// One that has not come back by then was refused.
    private static let patience: Seconds = 30

    /// Nil for one that was cleared.
    private var lately: [RoomUser: KnownPosition?] = [:]
    private var before: [RoomUser: KnownPosition?] = [:]
    private var nextForgetting: Seconds = 0

    /// Nil if none is on its way, and `.some(nil)` if the last was a deletion.
    subscript(key: RoomUser) -> KnownPosition?? {
        if let recent = lately[key] { return .some(recent) }
        return before[key]
    }

    mutating func remember(_ position: KnownPosition?, of key: RoomUser) { lately[key] = .some(position) }

    mutating func forget(_ key: RoomUser) {
        lately[key] = nil
        before[key] = nil
    }

    mutating func heard(_ fix: Signal, of key: RoomUser, cause: MessageNumber?) {
        guard !lately.isEmpty || !before.isEmpty, let last = self[key] else { return }
        let isEcho = last.map { $0.cause == cause && $0.fix.location.body == fix.body } ?? (fix.position == nil)
        if isEcho { forget(key) }
    }

    mutating func forgetOld(at now: Seconds) {
        guard now >= nextForgetting else { return }
        before = lately
        lately = [:]
        nextForgetting = now + Self.patience
    }
}
