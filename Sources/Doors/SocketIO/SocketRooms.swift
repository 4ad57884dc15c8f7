import Containers
import Doors
import JSON
import Rooms
import Signals
import Telemetry
import Text
import Time

/// The application behind the door: a namespace is a room, and connecting to it is presence.
final class SocketRooms: SocketApplication {
    /// Sockets whose tokens allow the same are sent the same.
    private struct Key: Hashable {
        let room: RoomName
        let allowance: SignalPolicy
    }

    var settings: SocketIOSettings { didSet { verifier.settings = settings.tokens } }
    let verifier: TokenVerifier
    let refusedEvents: Counter
    let welcomes: SlicedWork
    let hub: Hub
    /// Those on this gateway who have sent a position.
    var guestsOnMap = Groups<RoomName, UserID>()
    private(set) var isStopping = false
    private let refusedConnects: Counter
    private let log: Log
    /// Only rooms that have a socket here.
    private var occupied: [Key: RoomSockets] = [:]

    init(settings: SocketIOSettings, in context: DoorContext) {
        self.settings = settings
        hub = context.hub
        log = context.log
        verifier = TokenVerifier(settings.tokens, of: .socketio, in: context)
        welcomes = SlicedWork(.welcomes, on: hub.scheduler)
        let help = "What Socket.IO clients asked for and were refused."
        refusedEvents = context.metrics.counter("socketio_refusals", help, ["of": "event"])
        refusedConnects = context.metrics.counter("socketio_refusals", help, ["of": "connect"])
    }

    /// A token that is given is always checked, even for an open room, so that nobody becomes a guest unawares.
    func consider(_ request: EntryRequest) {
        guard let token = request.auth["token"], token != .null, token != .string("") else {
            return decide(request, with: .success(nil))
        }
        let isWaiting = { request.isWaiting }
        verifier.verify(token.string ?? "", from: request.caller, while: isWaiting) { [self] verdict in
            decide(request, with: verdict.map(Optional.some))
        }
    }

    func closeIfEmpty(_ room: RoomSockets) {
        guard room.attendees.isEmpty else { return }
        room.handle.close()
        occupied[Key(room: room.name, allowance: room.allowance)] = nil
    }

    /// This gateway's guests will come back under new ids, and its apps will not be here when the old ones leave.
    func prepareToStop() {
        guard !isStopping else { return }
        isStopping = true
        for room in occupied.values { room.announceLeaving(of: guestsOnMap[room.name]) }
    }

    private func decide(_ request: EntryRequest, with verdict: Result<UserToken?, Refusal>) {
        let rooms = [settings.namespaces.room(called: request.socket.namespace)].compactMap(\.self)
        let isWaiting = { request.isWaiting }
        hub.whenSettingsAreKnown(of: rooms, while: isWaiting) { [self] in
            request.decide { () throws(Refusal) in
                do throws(Refusal) { return try listener(for: request, with: verdict.get()) } catch {
                    report(error, of: request.socket)
                    throw error
                }
            }
        }
    }

    private func listener(for request: EntryRequest, with token: UserToken?) throws(Refusal) -> any SocketListener {
        do { return try enter(request, with: token) } catch {
            guard request.isUnasked else { throw error }
            return Passerby(socket: request.socket, keptOutBecause: error)
        }
    }

    private func enter(_ request: EntryRequest, with token: UserToken?) throws(Refusal) -> Attendee {
        let socket = request.socket
        let admission = try Admission(
            namespace: socket.namespace, token: token, socketID: socket.id, settings: settings, under: hub.rules)
        let key = Key(room: admission.room, allowance: admission.allowance)
        let room = occupied[key] ?? RoomSockets(key.room, allowing: key.allowance, of: self)
        occupied[key] = room
        defer { closeIfEmpty(room) }
        return try Attendee(socket: socket, admission: admission, from: request.caller.address, room: room)
    }

    private func report(_ refusal: Refusal, of socket: Socket) {
        refusedConnects.add()
        let namespace = socket.namespace.cut(at: "?")?.before ?? socket.namespace
        log.info("socketio: refused entry to '\(namespace.excerpt)': \(refusal)")
    }
}
