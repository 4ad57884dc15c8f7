import Containers
import Signals
import Time

/// The guests whose positions have just ended, and whose ids will never be used again. An app that was away at that
/// moment would keep their pins for good, unless its protocol has a way to start afresh.
struct DepartedGuests {
    private static let memory: Seconds = 120
    private static let most = 10_000

    private var byRoom = Groups<RoomName, UserID>()
    private var oldestFirst = Queue<(key: RoomUser, time: Seconds)>()

    subscript(room: RoomName) -> Set<UserID> { byRoom[room] }

    mutating func add(_ key: RoomUser, at now: Seconds) {
        byRoom.insert(key.user, under: key.room)
        oldestFirst.append((key, now))
        forgetOld(at: now)
    }

    mutating func forgetOld(at now: Seconds) {
        while let (key, time) = oldestFirst.first, now - time > Self.memory || oldestFirst.count > Self.most {
            byRoom.remove(key.user, from: key.room)
            _ = oldestFirst.popFirst()
        }
    }
}
