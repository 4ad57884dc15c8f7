import Formats
import JSON
import Signals
import Text

/// One socket in one room. It may speak at once, and hears the room from the moment that the hub admits it.
final class Attendee: SocketListener {
    private let socket: Socket
    private let admission: Admission
    private let rooms: SocketRooms
    private var seat: Seat?
    private var hasSentLocation = false
    private var isListening = false

    init(socket: Socket, admission: Admission, rooms: SocketRooms) throws(Refusal) {
        (self.socket, self.admission, self.rooms) = (socket, admission, rooms)
        let member = Signal(
            .presence(online: true), user: admission.user, name: admission.name, via: Door.socketio.rawValue)
        seat = try rooms.hub.join(.room(admission.room), as: member) { self.admitted() }
    }

    var isAdmitted: Bool { true }

    func received(_ event: SocketEvent, ackID: Int?) {
        if event.name == "members" { return answer(ackID, with: roster) }
        do {
            try publish(event)
            answer(ackID, with: (["ok": true] as JSONObject).json)
        } catch {
            refuse(eventNamed: event.name, ackID: ackID, because: error)
        }
    }

    func refusedEvent(ackID: Int?, because reason: Refusal) {
        refuse(eventNamed: "unread", ackID: ackID, because: reason)
    }

    /// A token is checked once, on entering, so only the room's own settings can shut its holder out.
    var isStillAllowed: Bool {
        let catalog = rooms.settings.rooms
        let isGuest = admission.user.text == socket.id
        return rooms.settings.namespaces.room(called: socket.namespace) == admission.room
            && (!isGuest || catalog[admission.room]?.open == true)
    }

    func disconnected() {
        rooms.remove(socket, as: admission)
        if let seat = seat.take() { rooms.hub.leave(seat) }
    }

    private func admitted() {
        socket.accept()
        sendPositions()
        rooms.add(socket, as: admission)
        isListening = true
    }

    private func sendPositions() {
        for position in rooms.hub.positions(in: admission.room) {
            if hasSentLocation, position.user == admission.user { continue }
            SocketEvent(json: .array(SocketIOFormat.event(for: position))).map(socket.emit)
        }
    }

    private var roster: JSONValue {
        rooms.hub.members(of: .room(admission.room)).sorted { $0.user < $1.user }.map { member -> JSONObject in
            ["user": SocketIOFormat.name(of: member.user), "name": member.name, "info": member.info]
        }.json
    }

    private func publish(_ event: SocketEvent) throws(Refusal) {
        guard let kind = SocketIOFormat.kind(ofEvent: event.name) else { return try publish(named: event) }
        guard event.arguments.attachments.isEmpty else { throw Refusal("a \(kind) cannot have attachments") }
        var signal = try SocketIOFormat.signal(kind, argument: event.arguments.values.first, user: admission.user)
        signal.name = admission.name ?? signal.name
        try rooms.hub.checkLimits(for: signal, in: admission.room)
        rooms.hub.publish(signal, in: admission.room, except: socket.id, .queued)
        guard kind == .location, !hasSentLocation else { return }
        hasSentLocation = true
        // SIOSocket attaches an app's listeners some time after it connects. An app that speaks has them by now.
        if isListening, socket.dialect == .old { sendPositions() }
    }

    private func publish(named event: SocketEvent) throws(Refusal) {
        try rooms.settings.rooms[admission.room]?.checkPasses(event.name)
        let payload = try event.arguments.payload(limits: rooms.settings.limits)
        rooms.hub.publish(
            DoorEvent(address: address, name: event.name, payload: payload, except: socket.id, user: admission.user),
            .queued)
    }

    private var address: DoorAddress { DoorAddress(.socketio, admission.room.text) }

    private func refuse(eventNamed name: String, ackID: Int?, because reason: Refusal) {
        rooms.refusedEvents.add()
        let event = DoorEvent(address: address, name: name.excerpt, payload: [], user: admission.user)
        rooms.hub.refuse(fromApp: event, because: reason)
        if let ackID { socket.acknowledge(ackID, refusing: reason) }
    }

    private func answer(_ ackID: Int?, with value: JSONValue) {
        if let ackID { socket.acknowledge(ackID, with: Arguments([value])) }
    }
}
