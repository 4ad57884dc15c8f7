import Config
import Doors
import Formats
import JSON
import Rooms
import Signals
import Text

/// The Socket.IO door, as the gateway knows it.
package struct SocketIOModule: DoorModule {
    package static let id = DoorID.socketio

    package let isOn: Bool
    let settings: SocketIOSettings

    package static func readRoom(_ section: Section, naming: inout RoomNaming) -> SocketIORoom? {
        SocketIORoom(section, &naming)
    }

    package init(_ section: Section?, rooms: RoomCatalog<SocketIORoom>, surroundings: DoorSurroundings) {
        var settings = SocketIOSettings(rooms: rooms, limits: surroundings.limits)
        if let section { settings.read(section) }
        self.settings = settings
        isOn = section != nil
    }

    package var openEntrances: [String] { settings.rooms.entrances(by: "Socket.IO") { $0.open } }

    package func describe(_ room: RoomName?, in context: inout FormatContext) {
        context.socketIONames = (room.map { settings.rooms[$0] } ?? settings.rooms.template)?.names ?? EventNames()
    }

    package func serves(_ room: RoomName) -> Bool { isOn && settings.rooms[room] != nil }

    package func message(for event: RoomEvent, in room: RoomName) throws(Refusal) -> Bytes {
        guard let event = SocketEvent(event, names: settings.rooms[room]?.names ?? EventNames()) else {
            throw .noMessage
        }
        return event.json.encoded()
    }

    package func token(for request: TokenRequest) throws(Refusal) -> String {
        guard serves(request.room), let secret = settings.tokens.secrets.first else {
            throw request.unserved(by: Self.id)
        }
        _ = try request.requireUser()
        return UserToken.sign(request, with: secret)
    }

    package func open(in context: DoorContext) -> (any Door)? { isOn ? SocketIODoor(settings, in: context) : nil }
}

/// An address is a room, and its events are the ones that the room lists.
extension SocketIOModule: DoorRules {
    package func place(of address: DoorAddress) throws(Refusal) -> Place { .room(try room(at: address).name) }

    package func check(_ event: DoorEvent) throws(Refusal) {
        try room(at: event.address).entry.checkPasses(event.name)
        _ = try Arguments(payload: event.payload, limits: settings.limits)
    }

    package var canBeOpen: Bool { true }

    package func checkAnnouncement(named name: String, in room: RoomName) throws(Refusal) {
        if settings.rooms[room]?.hasMeaning(for: name) == true { throw .takenName(name, by: "Socket.IO") }
    }

    private func room(at address: DoorAddress) throws(Refusal) -> (name: RoomName, entry: SocketIORoom) {
        guard let room = RoomName(address.name), let entry = settings.rooms[room] else {
            throw Refusal("'\(address.name.excerpt)' is no room with a socketio entry")
        }
        return (room, entry)
    }
}
