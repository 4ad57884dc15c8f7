import JSON
import Rooms
import Signals

/// How much of a room someone is shown. Streams with the same view are sent the same bytes.
struct View: Hashable {
    enum Extent: Hashable {
        /// To a backend: whatever the room's `receive` list and crowd rate.
        case whole
        case shared
        case oneUser(FollowerView)
    }

    let room: RoomName
    let extent: Extent
    let allowance: SignalPolicy

    var isOfOneUser: Bool { if case .oneUser = extent { true } else { false } }

    func open(in hub: Hub, for listener: any RoomListener) -> RoomHandle {
        switch extent {
        // What is no door of bridge.yml has no policy.
        case .whole: hub.open(.room(room), as: DoorID("http-backend"), listener: listener)
        case .shared: hub.open(.room(room), as: WebModule.id, allowing: allowance, listener: listener)
        case .oneUser(let view): hub.follow(view, in: room, as: WebModule.id, allowing: allowance, listener: listener)
        }
    }

    /// A count says something of the others, so a follower has none.
    func stats(through handle: RoomHandle, in hub: Hub) -> JSONObject? {
        guard !isOfOneUser else { return nil }
        return handle.hasTotals ? hub.score(of: room).fields : ["members": handle.state?.memberCount ?? 0]
    }
}
