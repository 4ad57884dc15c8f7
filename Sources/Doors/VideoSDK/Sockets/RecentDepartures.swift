import Signals
import Text
import Time

/// Participants who have left this gateway, and may be on the roster still, as during a grace. The same token, from the
/// same address, may take such an id again even if it does not name it.
struct RecentDepartures {
    struct Client: Equatable {
        let tokenDigest: Bytes
        let address: ClientAddress
    }

    /// How long the roster may take to show that someone has left.
    private static let rosterLag: Seconds = 2

    private var departures: [RoomUser: (client: Client, end: Seconds)] = [:]

    mutating func left(_ key: RoomUser, from client: Client, grace: Seconds, at now: Seconds) {
        departures[key] = (client, now + grace + Self.rosterLag)
    }

    func isReturning(_ key: RoomUser, from client: Client, at now: Seconds) -> Bool {
        guard let departure = departures[key] else { return false }
        return departure.client == client && now < departure.end
    }

    mutating func forget(at now: Seconds) { departures = departures.filter { now < $0.value.end } }
}
