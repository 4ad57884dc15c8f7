import Formats
import MQTT
import Signals
import Text

/// Which signals of which rooms the leader's tasks must not miss.
package struct KeptTopics: Equatable {
    /// Beyond so many, a signal is kept for every room, or the list of filters would grow without bound.
    private static let mostRooms = 50

    private var inEveryRoom: Set<Signal.Kind> = []
    /// Those whose own events are kept, at every address.
    private var doors: Set<DoorID> = []
    private var rooms: [Signal.Kind: Set<RoomName>] = [:]

    package init() {}

    /// Those of these filters that it could have made.
    init(filters: some Sequence<String>, under topics: Topics) {
        for filter in filters {
            if let door = Self.door(ofEvent: filter, under: topics) { doors.insert(door) }
            guard let (room, kind) = Self.levels(of: filter, under: topics) else { continue }
            add(kind, in: RoomName(room))
        }
    }

    /// Nil stands for every room.
    package mutating func add(_ kind: Signal.Kind, in room: RoomName?) {
        // A position ends with its user's presence.
        if kind == .location { add(.presence, in: room) }
        guard let room, rooms[kind]?.count ?? 0 < Self.mostRooms, !inEveryRoom.contains(kind) else {
            inEveryRoom.insert(kind)
            rooms[kind] = nil
            return
        }
        rooms[kind, default: []].insert(room)
    }

    /// All that apps can send through a door.
    package mutating func addWhatAppsSend(through door: DoorID) {
        doors.insert(door)
        for kind in [Signal.Kind.like, .reaction, .location] { add(kind, in: nil) }
    }

    func filters(under topics: Topics) -> [String] {
        func filters(of kind: Signal.Kind, in room: String) -> [String] {
            ["\(room)/\(kind.rawValue)/#"] + (kind == .location ? ["\(room)/\(LatePayload.name)/+"] : [])
        }
        let everywhere = inEveryRoom.flatMap { filters(of: $0, in: "+") }
        let named = rooms.flatMap { kind, rooms in rooms.flatMap { filters(of: kind, in: $0.text) } }
        let events = doors.map { "_doors/\($0)/+/event/+" }
        return (everywhere + named + events).sorted().map(topics.topic(below:))
    }

    func includes(_ topic: String, under topics: Topics) -> Bool {
        if !doors.isEmpty, let door = Self.door(ofEvent: topic, under: topics) { return doors.contains(door) }
        guard !inEveryRoom.isEmpty || !rooms.isEmpty, let (room, kind) = Self.levels(of: topic, under: topics) else {
            return false
        }
        return inEveryRoom.contains(kind) || RoomName(room).map { rooms[kind]?.contains($0) } == true
    }

    private static func door(ofEvent topic: String, under topics: Topics) -> DoorID? {
        guard let levels = topics.path(of: topic)?.removing(prefix: "_doors/")?.fields(separatedBy: "/") else {
            return nil
        }
        return levels.count == 4 && levels[2] == "event" ? DoorID(levels[0]) : nil
    }

    private static func levels(of topic: String, under topics: Topics) -> (room: String, kind: Signal.Kind)? {
        guard let (room, rest) = topics.path(of: topic)?.cut(at: "/") else { return nil }
        let name = rest.cut(at: "/")?.before ?? rest
        return name == LatePayload.name ? (room, .location) : Signal.Kind(rawValue: name).map { (room, $0) }
    }
}
