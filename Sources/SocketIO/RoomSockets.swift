import Doors
import EngineIO
import Rooms
import Signals
import Text

/// The sockets on this gateway that are in one room.
final class RoomSockets: RoomListener {
    let name: RoomName
    unowned let rooms: SocketRooms
    private(set) lazy var handle = hub.open(.room(name), as: .socketio, listener: self)
    /// Admitted or not.
    var attendeeCount = 0
    /// Those that have been admitted.
    var audience = UserAudience<Attendee>(BroadcastGroup())
    private unowned let hub: Hub

    init(_ name: RoomName, of rooms: SocketRooms, hub: Hub) { (self.name, self.rooms, self.hub) = (name, rooms, hub) }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        audience.group.withdraw(handle.withdrawnKey(by: event))
        switch event {
        case .like(let signal, _), .reaction(let signal, _), .moved(let signal, _):
            broadcast(
                SocketEvent(event), except: sender(event.except, of: signal.user),
                replacing: handle.replacementKey(for: event))
        case .positionEnded: broadcast(SocketEvent(event), except: [])
        // Users are not told of their own coming and going.
        case .joined(let member), .left(let member):
            broadcast(SocketEvent(event), except: audience.sockets(of: member.user))
        case .doorEvent(let named):
            guard let arguments = try? Arguments(payload: named.payload, limits: rooms.settings.limits) else { return }
            broadcast(SocketEvent(named.name, arguments), except: sender(named.except, of: named.user))
        case .record, .subscribers: break
        }
    }

    /// The sender alone is left out: the user's other sockets hear it.
    private func sender(_ id: String?, of user: UserID?) -> [Attendee] {
        guard let id, let user else { return [] }
        return audience.sockets(of: user).filter { $0.socket.id == id }
    }

    private func broadcast(_ event: SocketEvent?, except: [Attendee], replacing key: ExactText? = nil) {
        guard let event, let namespace = rooms.settings.namespaces.name(of: name) else { return }
        let (skipped, attachments) = (except.map(\.socket.engine), event.arguments.attachments)
        audience.group.broadcast(except: skipped, replacing: key) {
            Dialect($0).message(.event, in: namespace, event.json, attachments: attachments.count)
        }
        for attachment in attachments { audience.group.broadcast(except: skipped) { _ in .binary(attachment) } }
    }
}
