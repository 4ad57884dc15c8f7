import JSON
import Signals
import Telemetry
import Text
import Time

/// The application behind the door: a namespace is a room, and connecting to it is presence.
final class SocketRooms: SocketApplication {
    let hub: any Hub
    let log: Log
    var settings: SocketIOSettings
    let refusedEvents: Counter
    private let refusedConnects: Counter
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
            return try seat(socket, token: auth["token"])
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
            return try seat(socket, token: auth["token"])
        } catch {
            return Passerby(socket: socket, keptOutBecause: error)
        }
    }

    /// Passes on a named event from the broker. It is read even if nobody here listens, so that a bad one is reported.
    func relay(_ event: DoorEvent) {
        do throws(Refusal) {
            guard let room = RoomName(event.address.name), let entry = settings.rooms[room] else {
                throw Refusal("'\(event.address.name.excerpt)' is no room with a socketio entry")
            }
            try entry.checkPasses(event.name)
            let named = SocketEvent(event.name, try Arguments(payload: event.payload, limits: settings.limits))
            if let named { occupied[room]?.relay(named, from: event.user, except: event.except) }
        } catch {
            hub.refuse(event, because: error)
        }
    }

    func add(_ socket: Socket, as admission: Admission) {
        let room = occupied[admission.room] ?? RoomSockets(admission.room, of: hub, namespace: socket.namespace)
        occupied[admission.room] = room
        room.add(socket, of: admission.user)
    }

    func remove(_ socket: Socket, as admission: Admission) {
        guard let room = occupied[admission.room] else { return }
        room.remove(socket, of: admission.user)
        if room.isEmpty { occupied[admission.room] = nil }
    }

    private func seat(_ socket: Socket, token: JSONValue?) throws(Refusal) -> Attendee {
        let admission = try Admission(
            namespace: socket.namespace, token: token, socketID: socket.id, settings: settings, at: Clock.wall)
        return try Attendee(socket: socket, admission: admission, rooms: self)
    }

    private func reported(_ refusal: Refusal, to socket: Socket) -> Refusal {
        refusedConnects.add()
        let namespace = socket.namespace.cut(at: "?")?.before ?? socket.namespace
        log.info("socketio: refused entry to '\(namespace.excerpt)': \(refusal)")
        return refusal
    }
}
