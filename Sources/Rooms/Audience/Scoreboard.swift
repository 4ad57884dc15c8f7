import Containers
import JSON
import Signals
import Time

/// The `stats` that the apps of a room with totals are sent.
package struct Score: Equatable, Sendable {
    package var members: Int
    /// Sockets, on every door and gateway.
    package var viewers: Int
    /// The likes and reactions since the previous `stats`.
    package var recent = Tally()
    package var totals: Tally

    package init(members: Int = 0, viewers: Int = 0, totals: Tally = Tally()) {
        self.members = members
        self.viewers = viewers
        self.totals = totals
    }

    package var fields: JSONObject { fields(withTotals: true) }

    /// A room without totals does not tell of its viewers either.
    package func fields(withTotals: Bool) -> JSONObject {
        let head: JSONObject = ["members": members, "viewers": withTotals ? viewers : nil]
        let tail: JSONObject = ["totals": withTotals ? totals.fields : nil]
        return JSONObject(fields: head.fields + recent.fields.fields + tail.fields)
    }
}

/// Counts the viewers of a room that is open here. With totals, it tells its apps the score when that has changed, at most
/// once a second.
final class Scoreboard: HashableByIdentity {
    static let viewers = DoorID("viewers")

    /// Up to so many, viewers are counted afresh for each newcomer.
    private static let smallAudience = 200

    let address: DoorAddress
    private let name: RoomName
    private unowned let room: Room
    private var recent = Tally()
    private var told = Score()
    private var nextTelling: Seconds
    private var ownViewers = 0

    init(of room: Room, called name: RoomName) {
        self.room = room
        self.name = name
        address = Self.address(of: name)
        nextTelling = room.hub.scheduler.now + 1
        room.hub.watch(.address(address))
        room.hub.scoreboards.insert(self)
    }

    /// Where gateways say how many sockets each has in a room.
    static func address(of room: RoomName) -> DoorAddress { DoorAddress(viewers, room.text) }

    static func room(at address: DoorAddress) -> RoomName? { address.door == viewers ? RoomName(address.name) : nil }

    var hasTotals: Bool { room.hub.rules.audience(of: name).keepsTotals }

    func close() {
        room.hub.scoreboards.remove(self)
        room.hub.setSubscriberCount(0, at: address)
        room.hub.unwatch(.address(address))
    }

    func count(_ cheer: Signal) { recent.count(cheer, listed: room.hub.rules.audience(of: name).allowed) }

    /// The score with `recent` left empty, because the newcomer gets those counts in the next `stats` that goes to
    /// everyone.
    func scoreForNewcomer() -> Score {
        if ownViewers < Self.smallAudience { countViewers() }
        return current
    }

    func tick(at now: Seconds) {
        countViewers()
        guard now >= nextTelling, room.hub.isLoaded(.place(room.place)) else { return }
        guard hasTotals else {
            recent = Tally()
            told = Score()
            return
        }
        var score = current
        score.recent = recent
        guard score != told || !recent.isEmpty else { return }
        told = score
        recent = Tally()
        nextTelling = now + 0.95
        room.tellViews(.stats(score))
    }

    private var current: Score {
        var score = room.hub.score(of: name)
        score.viewers = room.hub.backend.subscribersElsewhere(at: address) + ownViewers
        return score
    }

    private func countViewers() {
        let count = room.viewerCount
        if count != ownViewers { room.hub.setSubscriberCount(count, at: address) }
        ownViewers = count
    }
}
