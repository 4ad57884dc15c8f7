import EngineIO
import Formats
import JSON
import Signals
import Text

/// The sockets on this gateway that hear one room.
final class RoomSockets {
    private let room: RoomName
    private let hub: any Hub
    private let namespace: String
    private let group = BroadcastGroup()
    private var sockets: [UserID: [(id: String, engine: EngineSocket)]] = [:]

    init(_ room: RoomName, of hub: any Hub, namespace: String) {
        (self.room, self.hub, self.namespace) = (room, hub, namespace)
    }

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
        broadcast(signal, except: engines(of: signal.user, withID: sender))
    }

    func relay(_ event: SocketEvent, from user: UserID?, except sender: String?) {
        broadcast(event.json, event.arguments.attachments, except: engines(of: user, withID: sender))
    }

    /// Users are not told of their own coming and going.
    func announce(_ presence: Signal) {
        broadcast(presence, except: sockets[presence.user]?.map(\.engine) ?? [])
    }

    private func engines(of user: UserID?, withID id: String?) -> [EngineSocket] {
        guard let user, let socket = sockets[user]?.first(where: { $0.id == id }) else { return [] }
        return [socket.engine]
    }

    private func broadcast(_ signal: Signal, except: [EngineSocket]) {
        group.withdraw(hub.withdrawnKey(by: signal, in: room))
        broadcast(
            .array(SocketIOFormat.event(for: signal)), [], except: except,
            replacing: hub.replacementKey(for: signal, in: room))
    }

    private func broadcast(
        _ event: JSONValue, _ attachments: [Bytes], except: [EngineSocket], replacing key: ExactText? = nil
    ) {
        group.broadcast(except: except, replacing: key) {
            Dialect($0).message(.event, in: namespace, event, attachments: attachments.count)
        }
        for attachment in attachments { group.broadcast(except: except) { _ in .binary(attachment) } }
    }
}
