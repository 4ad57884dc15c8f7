import JSON
import Net
import Rooms
import Signals
import Text

/// What a room holds at one moment, encoded once for all who have just come.
struct Snapshot {
    /// The rest of a larger room follows as events, no faster than each client reads.
    private static let mostSignals = 4000
    private static let mostBytes = 1 << 20

    let event: SharedBytes
    /// What it had no room for, if anything.
    let rest: RoomWalk?

    /// `id` is for a whole one. A client that has only a part must not resume from it.
    init(of view: View, through handle: RoomHandle, stats: JSONObject?, id: String) {
        var walk = handle.walkAll()
        var (members, positions, count) = (EncodedList(), EncodedList(), 0)
        let state = handle.state
        while count < Self.mostSignals, members.size + positions.size < Self.mostBytes, let signal = walk.next() {
            let item = signal.entry(in: view.room, as: state)
            if signal.kind == .presence { members.append(item) } else { positions.append(item) }
            count += 1
        }
        var ahead = walk
        let isWhole = ahead.next() == nil
        rest = isWhole ? nil : walk
        let fields: JSONObject = ["room": view.room, "recovered": false, "more": isWhole ? nil : true, "stats": stats]
        let data = fields.encoded(adding: ["members": members, "positions": positions])
        event = SharedBytes(ServerEvent("snapshot", data).encoded(id: isWhole ? id : "none"))
    }
}
