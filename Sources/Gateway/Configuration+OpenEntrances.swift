import Config
import SocketIO

extension Configuration {
    /// The ways into a room that need no credentials, for the operator to see at start-up.
    var openEntrances: [String] {
        var entrances = pusher?.guestRoom.map { ["room \($0) as a Pusher guest"] } ?? []
        guard let rooms = socketio?.rooms else { return entrances }
        entrances += rooms.named.filter { $0.value?.open == true }.keys.sorted().map { "room \($0) by Socket.IO" }
        if rooms.template?.open == true { entrances.append("every room that is not named, by Socket.IO") }
        return entrances
    }
}
