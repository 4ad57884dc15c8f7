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

    /// The event, from just after the brace with which its data opens.
    let body: SharedBytes
    /// What it had no room for, if anything.
    let rest: RoomWalk?
    private let id: String

    /// `id` is for a whole one. A client that has only a part must not resume from it.
    init(of view: View, through handle: RoomHandle, stats: JSONObject?, id: String) {
        var walk = handle.walkAll()
        var members = EncodedList()
        var positions = EncodedList()
        var count = 0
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
        body = SharedBytes(Bytes(data.dropFirst()) + Bytes("\n\n"))
        self.id = isWhole ? id : "none"
    }

    /// What comes before `body`. It tells a guest their token and their id.
    func opening(for guest: Guest?) -> Bytes {
        let own = guest.map { #""guest":"\#($0.token)","user":"\#($0.id)","# } ?? ""
        return Bytes("id: \(id)\nevent: snapshot\ndata: {" + own)
    }
}
