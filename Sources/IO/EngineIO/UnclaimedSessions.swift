import Containers
import Time

/// The polling sessions whose clients have not come back since the handshake. A handshake costs its sender nothing, so
/// these last only a short while, one connection may open only so many, and they give way to newcomers.
struct UnclaimedSessions {
    private static let lifetime: Seconds = 10
    /// An honest client is back within a round trip.
    private static let protectedTime: Seconds = 2
    /// A proxy's one connection carries the handshakes of many.
    private static let mostFromConnection = 1000

    private var byAge = Queue<(id: SessionID, opened: Seconds)>()
    private var connections: [SessionID: Int] = [:]
    private var counts = Counts<Int>()

    func hasRoom(on connection: Int, sessionLimit: Int) -> Bool {
        counts[connection] < min(Self.mostFromConnection, max(sessionLimit / 8, 16))
    }

    mutating func add(_ id: SessionID, on connection: Int, at now: Seconds) {
        byAge.append((id, now))
        connections[id] = connection
        counts.add(connection)
    }

    /// False if it was not among them.
    @discardableResult mutating func remove(_ id: SessionID) -> Bool {
        guard let connection = connections.removeValue(forKey: id) else { return false }
        counts.remove(connection)
        return true
    }

    mutating func popExpired(at now: Seconds) -> SessionID? { popOldest(openedBy: now - Self.lifetime) }

    mutating func popDispensable(at now: Seconds) -> SessionID? { popOldest(openedBy: now - Self.protectedTime) }

    private mutating func popOldest(openedBy time: Seconds) -> SessionID? {
        while let oldest = byAge.first, oldest.opened <= time {
            _ = byAge.popFirst()
            if remove(oldest.id) { return oldest.id }
        }
        return nil
    }
}
