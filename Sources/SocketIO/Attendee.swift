import Doors
import EngineIO
import Formats
import JSON
import Rooms
import Signals

/// One socket in one room. It may speak at once, and hears the room from the moment that it is admitted.
final class Attendee: SocketListener {
    /// A roster counts as one message for each so many members.
    private static let membersInMessage = 100

    let socket: Socket
    private let admission: Admission
    private let room: RoomSockets
    private var membership: Membership?
    private var hasSentLocation = false
    private var isListening = false

    init(socket: Socket, admission: Admission, room: RoomSockets) throws(Refusal) {
        (self.socket, self.admission, self.room) = (socket, admission, room)
        var member = Signal(.presence(online: true), user: admission.user, name: admission.name, door: .socketio)
        member.isGuest = isGuest
        membership = try room.handle.join(as: member) {
            self.admitted()
        } refused: {
            self.putOut(because: $0)
        }
        room.attendeeCount += 1
    }

    var isAdmitted: Bool { membership != nil }

    /// Whoever comes without a token goes by their socket's id.
    private var isGuest: Bool { admission.user.text == socket.id }

    private var settings: SocketIOSettings { room.rooms.settings }

    func received(_ event: SocketEvent, ackID: Int?) {
        guard isAdmitted else { return refusedEvent(ackID: ackID, because: Refusal("the socket is not in the room")) }
        if event.name == "members" { return ackID.map(sendRoster) ?? () }
        do {
            try send(event)
            answer(ackID, with: (["ok": true] as JSONObject).json)
        } catch {
            refuse(eventNamed: event.name, ackID: ackID, because: error)
        }
    }

    func surcharge(for event: SocketEvent) -> Int {
        event.name == "members" ? (room.handle.state?.memberCount ?? 0) / Self.membersInMessage : 0
    }

    func refusedEvent(ackID: Int?, because reason: Refusal) {
        refuse(eventNamed: "unread", ackID: ackID, because: reason)
    }

    /// A token is checked once, on entering, so only the room's own settings can shut its holder out.
    var isStillAllowed: Bool {
        settings.namespaces.room(called: socket.namespace) == admission.room
            && (!isGuest || settings.rooms[admission.room]?.open == true)
    }

    func disconnected() { leave(socket.engine.isLost ? .lost : .goodbye) }

    private func putOut(because reason: Refusal) {
        let isBanned = reason.cause == .banned
        if isListening && isBanned { socket.expel(because: reason) } else { socket.refuse(because: reason) }
        if isBanned { (socket.engine.listener as? SocketClient)?.putOut(of: socket.namespace) }
        leave(.goodbye)
    }

    private func leave(_ departure: Departure) {
        guard let membership = membership.take() else { return }
        room.audience.remove(self, of: admission.user)
        membership.leave(departure)
        room.attendeeCount -= 1
        room.rooms.closeIfEmpty(room)
    }

    private func admitted() {
        socket.accept()
        sendPositions()
        room.audience.add(self, of: admission.user)
        isListening = true
        room.handle.scoreForNewcomer().flatMap { SocketEvent(.stats($0), names: room.names) }.map(socket.emit)
    }

    private func sendPositions() {
        let isStillIn = { self.isAdmitted }
        Welcome(room.handle.walkPositions(), to: socket.engine, chores: room.rooms.welcomes, while: isStillIn) {
            [self] position in
            if !(hasSentLocation && position.user == admission.user) {
                SocketEvent(RoomEvent(position), names: room.names).map(socket.emit)
            }
        }
    }

    private func sendRoster(answering ackID: Int) {
        room.roster { [self] in
            // An app that is in the room unseen is not on the roster that it shares with the others.
            membership?.isSeen == false && room.handle.receives(.presence) ? nil : membership?.unlistedSelf
        } then: { [self] roster in
            if isAdmitted { socket.acknowledge(ackID, withEncoded: roster) }
        }
    }

    private func send(_ event: SocketEvent) throws(Refusal) {
        guard event.name != SocketIOFormat.zone || !room.hasZones else { throw .forgedZone(event.name) }
        guard let kind = SocketIOFormat.kind(ofEvent: event.name, names: room.names) else {
            return try send(named: event)
        }
        guard event.arguments.attachments.isEmpty else { throw Refusal("a \(kind) cannot have attachments") }
        var signal = try SocketIOFormat.signal(kind, argument: event.arguments.values.first, user: admission.user)
        signal.name = admission.name ?? signal.name
        try room.handle.send(signal, except: socket.id, .queued)
        guard kind == .location, !hasSentLocation else { return }
        hasSentLocation = true
        // SIOSocket attaches an app's listeners some time after it connects. An app that speaks has them by now.
        if isListening, socket.dialect == .old { sendPositions() }
    }

    private func send(named event: SocketEvent) throws(Refusal) {
        try settings.rooms[admission.room]?.checkPasses(event.name)
        guard event.name != SocketIOFormat.stats || room.names.renames(event.name) || !room.handle.hasTotals else {
            throw Refusal("in a room with totals, only the gateway sends stats")
        }
        let payload = try event.arguments.payload(limits: settings.limits)
        try room.handle.send(
            DoorEvent(
                address: room.address, name: event.name, payload: payload, except: socket.id, user: admission.user),
            .queued)
    }

    private func refuse(eventNamed name: String, ackID: Int?, because reason: Refusal) {
        room.rooms.refusedEvents.add()
        room.handle.report(reason, ofEvent: name, at: room.address)
        if let ackID { socket.acknowledge(ackID, refusing: reason) }
    }

    private func answer(_ ackID: Int?, with value: JSONValue) {
        if let ackID { socket.acknowledge(ackID, with: Arguments([value])) }
    }
}

extension Attendee: AudienceMember {
    func enter(_ group: BroadcastGroup) { group.add(socket.engine) }
    func leave(_ group: BroadcastGroup) { group.remove(socket.engine) }
}
