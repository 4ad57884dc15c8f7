import MQTT
import Signals
import Text

/// Which signals of which rooms the leader's tasks must not miss.
package struct KeptTopics: Equatable {
    /// Beyond so many, a signal is kept for every room, or the list of filters would grow without bound.
    private static let mostRooms = 50

    private var inEveryRoom: Set<Signal.Kind> = []
    private var rooms: [Signal.Kind: Set<RoomName>] = [:]

    package init() {}

    /// Those of these filters that it could have made.
    init(filters: some Sequence<String>, under topics: Topics) {
        for filter in filters {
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

    func filters(under topics: Topics) -> [String] {
        let everywhere = inEveryRoom.map { "+/\($0.rawValue)/#" }
        let named = rooms.flatMap { kind, rooms in rooms.map { "\($0)/\(kind.rawValue)/#" } }
        return (everywhere + named).sorted().map(topics.topic(below:))
    }

    func includes(_ topic: String, under topics: Topics) -> Bool {
        guard !inEveryRoom.isEmpty || !rooms.isEmpty, let (room, kind) = Self.levels(of: topic, under: topics) else {
            return false
        }
        return inEveryRoom.contains(kind) || RoomName(room).map { rooms[kind]?.contains($0) } == true
    }

    private static func levels(of topic: String, under topics: Topics) -> (room: String, kind: Signal.Kind)? {
        guard let (room, rest) = topics.path(of: topic)?.cut(at: "/") else { return nil }
        return Signal.Kind(rawValue: rest.cut(at: "/")?.before ?? rest).map { (room, $0) }
    }
}
