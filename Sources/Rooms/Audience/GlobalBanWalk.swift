import Signals
import Time

/// Brings every room in line with the bans that hold everywhere. No index says which rooms a user is in, since that would
/// cost memory for each member. So it walks them all, and the bans that change meanwhile share the next walk.
final class GlobalBanWalk {
    private unowned let hub: Hub
    private let slicedWork: SlicedWork
    private var changed: Set<UserID> = []

    init(_ hub: Hub) {
        self.hub = hub
        slicedWork = SlicedWork(.control, on: hub.scheduler)
    }

    func add(_ user: UserID) {
        changed.insert(user)
        if slicedWork.isEmpty, changed.count == 1 { slicedWork.later(walk) }
    }

    private func walk() {
        let users = changed
        changed = []
        var rest = hub.walkRoomNames().lazy.flatMap { room in users.lazy.map { RoomUser($0, in: room) } }.makeIterator()
        slicedWork.repeatedly { [self] in
            guard let key = rest.next() else {
                if !changed.isEmpty { slicedWork.later(walk) }
                return false
            }
            hub.followSanction(on: key.user, in: .room(key.room))
            return true
        }
    }
}
