import Containers
import Signals

/// What an input's devices are reached through, and which of that is down.
struct Hubs {
    /// One that all of them share.
    enum Shared: Hashable {
        case parent(String)
        case broker
    }

    private var down: Set<Shared> = []
    /// A root is a device that speaks for some others.
    private var roots: [RoomUser: RoomUser] = [:]
    private var childrenByRoot = Groups<RoomUser, RoomUser>()
    private var lostRoots: Set<RoomUser> = []

    func holdsBack(_ key: RoomUser) -> Bool {
        !down.isEmpty || !lostRoots.isEmpty && roots[key].map(lostRoots.contains) == true
    }

    func isDown(_ hub: Shared) -> Bool { down.contains(hub) }

    func children(of root: RoomUser) -> Set<RoomUser> { childrenByRoot[root] }

    /// False if that is no news.
    mutating func set(_ hub: Shared, isUp: Bool) -> Bool { isUp ? down.remove(hub) != nil : down.insert(hub).inserted }

    mutating func put(_ key: RoomUser, under root: RoomUser, limit: Int) {
        guard roots[key] != nil || roots.count < limit else { return }
        if let old = roots.updateValue(root, forKey: key) { childrenByRoot.remove(key, from: old) }
        childrenByRoot.insert(key, under: root)
    }

    /// Its children may not be known yet.
    mutating func rootLost(_ root: RoomUser, limit: Int) { if lostRoots.count < limit { lostRoots.insert(root) } }

    /// False if it was not lost.
    mutating func rootIsBack(_ root: RoomUser) -> Bool { lostRoots.remove(root) != nil }
}
