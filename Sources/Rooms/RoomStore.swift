import Containers
import Signals
import Text

/// What apps see: who is in each place, and where. A place exists only while it holds something.
package final class RoomStore {
    private final class Contents {
        var roster = Roster()
        var positions = ShardedDictionary<UserID, Signal>()

        var isEmpty: Bool { roster.count == 0 && positions.isEmpty }
    }

    private var contents: [Place: Contents] = [:]

    /// Members, counted once for each place that they are in.
    package private(set) var memberCount = 0
    package private(set) var positionCount = 0

    package init() {}

    package var placeCount: Int { contents.count }
    package var rooms: [RoomName] { contents.keys.compactMap(\.room) }

    package func contains(_ place: Place) -> Bool { contents[place] != nil }
    package func members(of place: Place) -> [Signal] { contents[place]?.roster.members ?? [] }
    package func memberCount(of place: Place) -> Int { contents[place]?.roster.count ?? 0 }
    package func member(_ user: UserID, of place: Place) -> Signal? { contents[place]?.roster[user] }
    package func claimCount(of user: UserID, in place: Place) -> Int {
        contents[place]?.roster.claimCount(of: user) ?? 0
    }
    package func positions(in room: RoomName) -> [Signal] {
        contents[.room(room)]?.positions.values ?? []
    }
    package func position(of user: UserID, in room: RoomName) -> Signal? { contents[.room(room)]?.positions[user] }

    /// True if the user has just become a member.
    package func addClaim(_ presence: SharedSignal, holder: ExactText, in place: Place) -> Bool {
        guard open(place).roster.add(presence, holder: holder) else { return false }
        memberCount += 1
        return true
    }

    /// The member, if this was their last claim.
    package func removeClaim(of user: UserID, holder: ExactText, in place: Place) -> Signal? {
        guard let member = contents[place]?.roster.remove(user, holder: holder) else { return nil }
        memberCount -= 1
        closeIfEmpty(place)
        return member
    }

    package func setPosition(_ location: Signal, in room: RoomName) {
        if open(.room(room)).positions.updateValue(location, forKey: location.user) == nil { positionCount += 1 }
    }

    package func removePosition(of user: UserID, in room: RoomName) {
        guard contents[.room(room)]?.positions.removeValue(forKey: user) != nil else { return }
        positionCount -= 1
        closeIfEmpty(.room(room))
    }

    private func open(_ place: Place) -> Contents {
        if let existing = contents[place] { return existing }
        let fresh = Contents()
        contents[place] = fresh
        return fresh
    }

    private func closeIfEmpty(_ place: Place) {
        if contents[place]?.isEmpty == true { contents[place] = nil }
    }
}
