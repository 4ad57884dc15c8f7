import JSON
import Net
import Rooms
import Signals
import Text

/// What a room holds at one moment, encoded once for all who have just come.
final class Snapshot {
    /// The rest of a larger room follows as events, no faster than each client reads.
    private static let mostSignals = 4000
    private static let mostBytes = 1 << 20

    let event: SharedBytes
    let isWhole: Bool
    private let members: Set<UserID>
    private let positions: Set<UserID>

    /// `id` is for a whole one. A client that has only a part must not resume from it.
    init(of view: View, through handle: RoomHandle, stats: JSONObject?, id: String) {
        let signals = Self.walk(handle)
        var lists = (members: EncodedList(), positions: EncodedList())
        var users = (members: Set<UserID>(), positions: Set<UserID>())
        var unsent = signals.next()
        let state = handle.state
        while let signal = unsent, users.members.count + users.positions.count < Self.mostSignals,
            lists.members.size + lists.positions.size < Self.mostBytes
        {
            let item = signal.entry(in: view.room, as: state)
            if signal.kind == .presence {
                lists.members.append(item)
                users.members.insert(signal.user)
            } else {
                lists.positions.append(item)
                users.positions.insert(signal.user)
            }
            unsent = signals.next()
        }
        isWhole = unsent == nil
        members = users.members
        positions = users.positions
        let rest: JSONObject = ["room": view.room, "recovered": false, "more": isWhole ? nil : true, "stats": stats]
        let data = rest.encoded(adding: ["members": lists.members, "positions": lists.positions])
        event = SharedBytes(ServerEvent("snapshot", data).encoded(id: isWhole ? id : "none"))
    }

    /// What it had no room for.
    func walkRest(through handle: RoomHandle) -> AnyIterator<Signal> {
        let rest = Self.walk(handle).lazy.filter { [self] in
            !($0.kind == .presence ? members : positions).contains($0.user)
        }
        return AnyIterator(rest.makeIterator())
    }

    private static func walk(_ handle: RoomHandle) -> AnyIterator<Signal> {
        AnyIterator([handle.walkMembers(), handle.walkPositions()].joined().makeIterator())
    }
}
