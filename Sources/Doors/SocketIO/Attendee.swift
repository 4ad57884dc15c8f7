import Containers
import Doors
import EngineIO
import Formats
import JSON
import Rooms
import Signals
import Time

/// One socket in one room. It may speak at once, and hears the room from the moment that it is admitted.
final class Attendee: SocketListener, HashableByIdentity {
    /// A roster counts as one message for each so many members.
    private static let membersInMessage = 100

    let socket: Socket
    private let admission: Admission
    private let client: ClientAddress
    private let room: RoomSockets
    private var membership: Membership?
    private var hasSentLocation = false
    private var isListening = false

    init(socket: Socket, admission: Admission, from client: ClientAddress, room: RoomSockets) throws(Refusal) {
        self.socket = socket
        self.admission = admission
        self.client = client
        self.room = room
        var member = Signal(.presence(online: true), user: admission.user, door: .socketio)
        admission.sign(&member)
        membership = try room.handle.join(as: member) {
            self.admitted()
        } refused: {
            self.putOut(because: $0)
        }
        room.attendees.insert(self)
    }

    var isAdmitted: Bool { membership != nil }

    var accessEnd: Seconds { admission.token.map { $0.end(on: room.rooms.hub.scheduler) } ?? .infinity }

    private var settings: SocketIOSettings { room.rooms.settings }

    func received(_ event: SocketEvent, ackID: Int?) {
        guard isAdmitted else { return refusedEvent(ackID: ackID, because: Refusal("the socket is not in the room")) }
        guard event.name != "members" else {
            if let ackID { sendRoster(answering: ackID) }
            return
        }
        do { try send(event, delivery(of: event.name, answering: ackID)) } catch {
            refuse(eventNamed: event.name, ackID: ackID, because: error)
        }
    }

    func surcharge(for event: SocketEvent) -> Int {
        event.name == "members" ? (room.handle.state?.memberCount ?? 0) / Self.membersInMessage : 0
    }

    func refusedEvent(ackID: Int?, because reason: Refusal) {
        refuse(eventNamed: "unread", ackID: ackID, because: reason)
    }

    /// Whether it would be let in again after a reload.
    var isStillAllowed: Bool {
        let token = admission.token
        let again = try? Admission(
            namespace: socket.namespace, token: token, socketID: socket.id, settings: settings,
            under: room.rooms.hub.rules)
        return again?.room == admission.room && token.map(room.rooms.verifier.stillTrusts) != false
    }

    func disconnected() { leave(socket.engine.isLost ? .lost : .goodbye) }

    func putOut(because reason: Refusal) {
        guard isAdmitted else { return }
        let isFinal = reason.cause == .banned || reason.cause == .ended
        if isListening && isFinal { socket.expel(because: reason) } else { socket.refuse(because: reason) }
        if isFinal { (socket.engine.listener as? SocketClient)?.putOut(of: socket.namespace) }
        leave(.goodbye)
    }

    private func leave(_ departure: Departure) {
        guard let membership = membership.take() else { return }
        room.audience.remove(self, of: admission.user)
        if admission.isGuest { room.rooms.guestsOnMap.remove(admission.user, from: admission.room) }
        membership.leave(departure)
        room.attendees.remove(self)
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
        var departed = room.handle.walkDepartedGuests().makeIterator()
        let present = room.handle.walkPositions()
        let positions = AnyIterator { departed.next() ?? present.next() }
        Welcome(positions, to: socket.engine, slicedWork: room.rooms.welcomes, while: isStillIn) { [self] position in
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

    /// Whoever asks for an answer is told `ok` only once the broker has the event.
    private func delivery(of name: String, answering ackID: Int?) -> Delivery {
        guard let ackID else { return .queued }
        return .confirmed { [self] result in
            switch result {
            case .success: socket.acknowledge(ackID, with: Arguments([.object(["ok": true])]))
            case .failure(let reason): refuse(eventNamed: name, ackID: ackID, because: reason)
            }
        }
    }

    private func send(_ event: SocketEvent, _ delivery: Delivery) throws(Refusal) {
        if admission.isGuest { try settings.limits.check(guestSize: event.arguments.size) }
        guard event.name != SocketIOFormat.zone || !room.hasZones else { throw .forgedZone(event.name) }
        guard let kind = SocketIOFormat.kind(ofEvent: event.name, names: room.names) else {
            return try send(named: event, delivery)
        }
        guard event.arguments.attachments.isEmpty else { throw Refusal("a \(kind) cannot have attachments") }
        var signal = try SocketIOFormat.signal(kind, argument: event.arguments.values.first, user: admission.user)
        admission.sign(&signal)
        try room.handle.send(signal, from: client, except: socket.id, delivery)
        guard kind == .location, !hasSentLocation else { return }
        hasSentLocation = true
        if admission.isGuest { room.rooms.guestsOnMap.insert(admission.user, under: admission.room) }
        // SIOSocket attaches an app's listeners some time after it connects. An app that speaks has them by now.
        if isListening, socket.dialect == .old { sendPositions() }
    }

    private func send(named event: SocketEvent, _ delivery: Delivery) throws(Refusal) {
        guard !admission.allowance.send.isEmpty, !admission.allowance.receive.isEmpty else {
            throw Refusal("a token whose send or receive is empty sends no named events", cause: .forbidden)
        }
        try settings.rooms[admission.room]?.checkPasses(event.name)
        guard event.name != SocketIOFormat.stats || room.names.renames(event.name) || !room.handle.hasTotals else {
            throw Refusal("in a room with totals, only the gateway sends stats")
        }
        guard event.name != Refusal.Cause.ended.rawValue || !room.rooms.hub.rules.isManaged(admission.room) else {
            throw Refusal("in a managed room, only the gateway sends ended")
        }
        let payload = try event.arguments.payload(limits: settings.limits)
        try room.handle.send(
            DoorEvent(
                address: room.address, name: event.name, payload: payload, except: socket.id, user: admission.user),
            delivery)
    }

    private func refuse(eventNamed name: String, ackID: Int?, because reason: Refusal) {
        room.rooms.refusedEvents.add()
        room.handle.report(reason, ofEvent: name, at: room.address)
        if let ackID { socket.acknowledge(ackID, refusing: reason) }
    }
}

extension Attendee: AudienceMember {
    func enter(_ group: BroadcastGroup) { group.add(socket.engine) }
    func leave(_ group: BroadcastGroup) { group.remove(socket.engine) }
}
