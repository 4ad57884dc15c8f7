import JSON
import Signals
import Telemetry
import Text

/// The application behind the door: a namespace is a room, and connecting to it is presence.
final class SocketRooms: SocketApplication {
    let hub: any Hub
    let log: Log
    let refusedEvents: Counter
    private let refusedConnects: Counter
    private let settings: SocketIOSettings
    /// Only rooms that have an admitted socket here.
    private var occupied: [RoomName: RoomSockets] = [:]

    init(settings: SocketIOSettings, hub: any Hub, log: Log, metrics: Metrics) {
        (self.settings, self.hub, self.log) = (settings, hub, log)
        let help = "What Socket.IO clients asked for and were refused."
        refusedEvents = metrics.counter("socketio_refusals", help, ["of": "event"])
        refusedConnects = metrics.counter("socketio_refusals", help, ["of": "connect"])
    }

    subscript(room: RoomName) -> RoomSockets? { occupied[room] }

    func connect(_ socket: Socket, auth: JSONObject) throws(Refusal) -> any SocketListener {
        do {
            let admission = try Admission(
                namespace: socket.namespace, token: auth["token"], socketID: socket.id, settings: settings,
                at: Clock.wall)
            return try Attendee(socket: socket, admission: admission, rooms: self)
        } catch {
            refusedConnects.add()
            let namespace = socket.namespace.cut(at: "?")?.before ?? socket.namespace
            log.info("socketio: refused entry to '\(namespace.excerpt)': \(error)")
            throw error
        }
    }

    func add(_ socket: Socket, as admission: Admission) {
        let room = occupied[admission.room] ?? RoomSockets(namespace: socket.namespace)
        occupied[admission.room] = room
        room.add(socket, of: admission.user)
    }

    func remove(_ socket: Socket, as admission: Admission) {
        guard let room = occupied[admission.room] else { return }
        room.remove(socket, of: admission.user)
        if room.isEmpty { occupied[admission.room] = nil }
    }
}
