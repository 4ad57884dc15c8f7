import Doors
import EngineIO
import Formats
import JSON
import Rooms
import Signals
import Text

/// The sockets on this gateway that are in one room.
final class RoomSockets: RoomListener {
    let name: RoomName
    let allowance: SignalPolicy
    unowned let rooms: SocketRooms
    private(set) lazy var handle = hub.open(
        .room(name), as: .socketio, at: address, allowing: allowance, listener: self)
    /// Admitted or not.
    var attendees: Set<Attendee> = []
    /// Those that have been admitted.
    var audience = UserAudience<Attendee>(BroadcastGroup())
    private var rosterText: RosterText?

    init(_ name: RoomName, allowing allowance: SignalPolicy, of rooms: SocketRooms) {
        self.name = name
        self.allowance = allowance
        self.rooms = rooms
    }

    private var hub: Hub { rooms.hub }

    var address: DoorAddress { DoorAddress(.socketio, name.text) }
    var hasAudience: Bool { audience.hasUsers }

    var hasZones: Bool { hub.rules.audience(of: name).hasZones }
    var names: EventNames { rooms.settings.rooms[name]?.names ?? EventNames() }

    func viewerCount(through handle: RoomHandle) -> Int { attendees.count }

    /// A client that has lost its place is made to reconnect, and is then told why it may not.
    func settingsChanged() {
        rooms.welcomes.forEach(attendees) {
            if $0.isAdmitted, !$0.isStillAllowed { $0.socket.engine.close(.accessEnded) }
        }
    }

    func roomEnded(because reason: Refusal) { rooms.welcomes.forEach(attendees) { $0.putOut(because: reason) } }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        audience.group.withdraw(handle.withdrawnKey(by: event))
        switch event {
        // Their leaving has been announced already.
        case .moved(let signal, _) where rooms.isStopping && rooms.guestsOnMap[name].contains(signal.user): break
        case .like(let signal, _), .reaction(let signal, _), .moved(let signal, _):
            broadcast(
                SocketEvent(event, names: names), except: sender(event.except, of: signal.user),
                replacing: handle.replacementKey(for: event))
        case .positionEnded, .stats, .zone, .announcement: broadcast(SocketEvent(event, names: names), except: [])
        // Users are not told of their own coming and going.
        case .joined(let member), .left(let member):
            memberChanged(member.user)
            broadcast(SocketEvent(event, names: names), except: audience.sockets(of: member.user))
        case .doorEvent(let named):
            guard let arguments = try? Arguments(payload: named.payload, limits: rooms.settings.limits) else { return }
            broadcast(SocketEvent(named.name, arguments), except: sender(named.except, of: named.user))
        case .record, .subscribers, .seen, .task: break
        }
    }

    func announceLeaving(of guests: Set<UserID>) {
        audience.group.together {
            for guest in guests where handle.state?.position(of: guest) != nil {
                let event = RoomEvent.positionEnded(guest, isLeaving: false)
                audience.group.withdraw(handle.withdrawnKey(by: event))
                broadcast(SocketEvent(event, names: names), except: audience.sockets(of: guest))
            }
        }
    }

    func memberChanged(_ user: UserID) {
        if rosterText?.isUnwanted == true { rosterText = nil }
        rosterText?.refresh(user)
    }

    /// The answer to `members`, as JSON. `unlisted` is asked for someone whom the room's roster lacks.
    func roster(adding unlisted: @escaping () -> Signal?, then answer: @escaping (Bytes) -> Void) {
        guard handle.state?.memberCount ?? 0 > RosterText.leastMembers else {
            let members = (handle.state?.members ?? []) + [unlisted()].compactMap { $0 }
            return answer(Self.list(members.sorted { $0.user < $1.user }.map(Self.entry)))
        }
        let text =
            rosterText
            ?? RosterText(of: handle, columns: 1, on: hub.scheduler, slicedWork: rooms.welcomes) {
                [Self.entry(for: $0)]
            }
        rosterText = text
        text.whenCurrent { answer(Self.list([$0.columns[0].bytes, unlisted().map(Self.entry) ?? []])) }
    }

    private static func list(_ entries: [Bytes]) -> Bytes {
        var list = Bytes("[")
        for entry in entries where !entry.isEmpty {
            if list.count > 1 { list += Bytes(",") }
            list += entry
        }
        return list + Bytes("]")
    }

    private static func entry(for member: Signal) -> Bytes {
        let entry: JSONObject = [
            "user": SocketIOFormat.name(of: member.user), "name": member.name, "info": member.info,
        ]
        return entry.json.encoded(asciiOnly: true)
    }

    /// The sender alone is left out: the user's other sockets hear it.
    private func sender(_ id: String?, of user: UserID?) -> [Attendee] {
        guard let id, let user else { return [] }
        return audience.sockets(of: user).filter { $0.socket.id == id }
    }

    private func broadcast(_ event: SocketEvent?, except: [Attendee], replacing key: ExactText? = nil) {
        guard let event, let namespace = rooms.settings.namespaces.name(of: name) else { return }
        let skipped = except.map(\.socket.engine)
        let attachments = event.arguments.attachments
        audience.group.broadcast(except: skipped, replacing: key) {
            Dialect($0).message(.event, in: namespace, event.json, attachments: attachments.count)
        }
        for attachment in attachments { audience.group.broadcast(except: skipped) { _ in .binary(attachment) } }
    }
}
