import EngineIO
import Formats
import JSON
import Signals

/// The sockets on this gateway that hear one room.
final class RoomSockets {
    private let namespace: String
    private let group = BroadcastGroup()
    private var sockets: [UserID: [(id: String, engine: EngineSocket)]] = [:]

    init(namespace: String) { self.namespace = namespace }

    var isEmpty: Bool { sockets.isEmpty }

    func add(_ socket: Socket, of user: UserID) {
        sockets[user, default: []].append((socket.id, socket.engine))
        group.add(socket.engine)
    }

    func remove(_ socket: Socket, of user: UserID) {
        sockets[user]?.removeAll { $0.id == socket.id }
        if sockets[user]?.isEmpty == true { sockets[user] = nil }
        group.remove(socket.engine)
    }

    /// The sender alone is left out: the user's other sockets hear it.
    func relay(_ signal: Signal, except sender: String?) {
        let own = sender.flatMap { id in sockets[signal.user]?.first { $0.id == id } }
        broadcast(signal, except: own.map { [$0.engine] } ?? [])
    }

    /// Users are not told of their own coming and going.
    func announce(_ presence: Signal) {
        broadcast(presence, except: sockets[presence.user]?.map(\.engine) ?? [])
    }

    private func broadcast(_ signal: Signal, except: [EngineSocket]) {
        let event = JSONValue.array(SocketIOFormat.event(for: signal))
        group.broadcast(except: except) { SocketPacket.message(.event, in: namespace, event, for: $0) }
    }
}
