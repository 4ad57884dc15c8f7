import JSON
import Rooms
import Signals
import Telemetry
import Text
import Time

/// The application behind the door: a namespace is a room, and connecting to it is presence.
final class SocketRooms: SocketApplication {
    var settings: SocketIOSettings
    let refusedEvents: Counter
    let welcomes: Chores
    private let refusedConnects: Counter
    private let hub: Hub
    private let log: Log
    /// Only rooms that have a socket here.
    private var occupied: [RoomName: RoomSockets] = [:]

    init(settings: SocketIOSettings, hub: Hub, log: Log, metrics: Metrics) {
        (self.settings, self.hub, self.log) = (settings, hub, log)
        welcomes = Chores(.welcomes, on: hub.scheduler)
        let help = "What Socket.IO clients asked for and were refused."
        refusedEvents = metrics.counter("socketio_refusals", help, ["of": "event"])
        refusedConnects = metrics.counter("socketio_refusals", help, ["of": "connect"])
    }

    func connect(_ socket: Socket, auth: JSONObject) throws(Refusal) -> any SocketListener {
        do {
            return try enter(socket, token: auth["token"])
        } catch {
            throw reported(error, to: socket)
        }
    }

    func connectUnasked(_ socket: Socket, auth: JSONObject) throws(Refusal) -> any SocketListener {
        do {
            try Admission.checkValidity(of: auth["token"], settings: settings, at: Clock.wall)
        } catch {
            throw reported(error, to: socket)
        }
        do {
            return try enter(socket, token: auth["token"])
        } catch {
            return Passerby(socket: socket, keptOutBecause: error)
        }
    }

    func closeIfEmpty(_ room: RoomSockets) {
        guard room.attendeeCount == 0 else { return }
        room.handle.close()
        occupied[room.name] = nil
    }

    private func enter(_ socket: Socket, token: JSONValue?) throws(Refusal) -> Attendee {
        let admission = try Admission(
            namespace: socket.namespace, token: token, socketID: socket.id, settings: settings, at: Clock.wall)
        let room = occupied[admission.room] ?? RoomSockets(admission.room, of: self, hub: hub)
        occupied[admission.room] = room
        defer { closeIfEmpty(room) }
        return try Attendee(socket: socket, admission: admission, room: room)
    }

    private func reported(_ refusal: Refusal, to socket: Socket) -> Refusal {
        refusedConnects.add()
        let namespace = socket.namespace.cut(at: "?")?.before ?? socket.namespace
        log.info("socketio: refused entry to '\(namespace.excerpt)': \(refusal)")
        return refusal
    }
}
