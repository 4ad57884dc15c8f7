import JSON
import Text
import Time

/// What is retained on `<root>/<room>/ban/<user>`, or for every room on `<root>/_bans/<user>`.
package struct Sanction: Equatable, Sendable {
    /// Whoever may not enter a room may not listen to it either.
    package enum Deed: Sendable { case enter, speak }

    package enum State: String, Sendable {
        /// What the user sends is dropped.
        case mute
        /// They are also put out of the room.
        case ban
    }

    package let state: State
    package let until: Timestamp?
    /// For whoever reads the topic. The user is not told it.
    package let reason: JSONValue?

    package init(_ state: State, until: Timestamp? = nil, reason: JSONValue? = nil) {
        self.state = state
        self.until = until
        self.reason = reason
    }

    package var fields: JSONObject { ["state": state.rawValue, "until": until, "reason": reason] }

    package func fields(on user: UserID) -> JSONObject {
        JSONObject(fields: [.init("user", user.json)] + fields.fields)
    }

    package func forbids(_ deed: Deed) -> Bool { state == .ban || deed == .speak }

    /// A ban is stronger than a mute. Of two alike, the one that lasts longer is.
    package func isStronger(than other: Sanction) -> Bool {
        guard state == other.state else { return state == .ban }
        return until?.milliseconds ?? .max > other.until?.milliseconds ?? .max
    }

    package func refusal(in room: RoomName) -> Refusal {
        let what = state == .ban ? "banned from" : "muted in"
        let end = until.map { " until \($0)" } ?? ""
        return Refusal("this user is \(what) the room \(room)" + end, cause: state == .ban ? .banned : .muted)
    }
}
