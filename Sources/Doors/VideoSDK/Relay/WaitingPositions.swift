import JSON
import Signals

/// The frame of each user's newest position that is over the rate. Users take turns, however often they move.
struct WaitingPositions {
    private var turns: ArraySlice<UserID> = []
    private var frames: [UserID: JSONObject] = [:]

    var isEmpty: Bool { turns.isEmpty }

    /// False if a position is lost: the user's earlier one, or this one at the limit.
    mutating func add(_ frame: JSONObject, of user: UserID) -> Bool {
        guard frames[user] != nil || frames.count < RelaySession.waitingLimit else { return false }
        guard frames.updateValue(frame, forKey: user) == nil else { return false }
        turns.append(user)
        return true
    }

    mutating func next() -> JSONObject? { turns.popFirst().flatMap { frames.removeValue(forKey: $0) } }
}
