import Text

/// What a door calls each room, such as a channel or a namespace. It is as quick both ways among any number of rooms.
package struct RoomDirectory: Equatable, Sendable {
    /// Every named room, with or without a name at this door.
    private var names: [RoomName: String?] = [:]
    private var rooms: [ExactText: RoomName] = [:]
    private let template: NameTemplate?

    package init<Entry>(_ catalog: RoomCatalog<Entry>, by nameOf: (Entry) -> NameTemplate?) {
        template = catalog.template.flatMap(nameOf)
        for (room, entry) in catalog.named {
            let name = entry.flatMap(nameOf)?.filled(room: room)
            names[room] = .some(name)
            if let name { rooms[ExactText(name)] = room }
        }
    }

    package func isNamed(_ name: String) -> Bool { rooms[ExactText(name)] != nil }

    package func room(called name: String) -> RoomName? {
        if let room = rooms[ExactText(name)] { return room }
        guard let room = template?.room(in: name), names[room] == nil else { return nil }
        return room
    }

    /// A named room keeps its name, even if the template would give the same to another room.
    package func name(of room: RoomName) -> String? {
        if let name = names[room] { return name }
        guard let name = template?.filled(room: room), rooms[ExactText(name)] == nil else { return nil }
        return name
    }
}
