import JSON
import Text
import Time

/// What is retained on `<root>/<room>/ban/<user>`.
package struct Sanction: Equatable, Sendable {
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

    package func refusal(in room: RoomName) -> Refusal {
        let what = state == .ban ? "banned from" : "muted in"
        let end = until.map { " until \($0)" } ?? ""
        return Refusal("this user is \(what) the room \(room)" + end, cause: state == .ban ? .banned : .muted)
    }
}
