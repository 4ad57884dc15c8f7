import Config
import Signals
import Text

/// Reads what each door calls each room, such as a channel or a namespace, and sees that no name has two meanings.
package struct RoomNaming {
    /// Nil in the template.
    package private(set) var room: RoomName?
    private var isLegal = true
    private var owners: [DoorID: [ExactText: String]] = [:]
    private var templates: [DoorID: [NameTemplate]] = [:]

    package var isTemplate: Bool { room == nil && isLegal }

    /// The names of a room whose own name is illegal are checked for their form only.
    mutating func begin(roomCalled name: String, in rooms: Section) {
        room = RoomName(name)
        isLegal = room != nil || name == "{room}"
        if !isLegal { rooms.complain(about: name, "is no room name", "Use \"{room}\" or a name: \(RoomName.rule).") }
    }

    package mutating func read(
        _ key: String, in section: Section, as type: ValueType<NameTemplate>, of door: DoorID,
        default fallback: String? = nil
    ) -> NameTemplate? {
        guard let pattern = section.live.value(key, type) ?? fallback.map(NameTemplate.init) else { return nil }
        guard isLegal else { return pattern }
        if let room {
            let name = pattern.filled(room: room)
            if let owner = owners[door, default: [:]].updateValue(
                "rooms.\(room).\(door).\(key)", forKey: ExactText(name))
            {
                section.complain(about: key, "is '\(name.excerpt)', and so is '\(owner)'", "Give each its own name.")
            }
        } else if !pattern.mentions(.room) {
            section.complain(about: key, "would be the same for every room", "Put {room} in it.")
        } else if let other = templates[door]?.first(where: pattern.overlaps) {
            section.complain(about: key, "can give the same name as '\(other)'", "Start each with its own prefix.")
        } else {
            templates[door, default: []].append(pattern)
        }
        return pattern
    }

    /// The rooms for which the template gives a name that a named room has taken. They must do without this door, or
    /// their signals would reach that room's apps.
    func shadowedRooms(of door: DoorID) -> [RoomName] {
        templates[door, default: []].flatMap { pattern in
            owners[door, default: [:]].keys.compactMap { pattern.room(in: $0.text) }
        }
    }
}

extension NameTemplate {
    fileprivate func overlaps(_ other: NameTemplate) -> Bool {
        room(in: other.filled(room: .lobby)) != nil || other.room(in: filled(room: .lobby)) != nil
    }
}

extension ValueType<NameTemplate> {
    /// A name that may hold `{room}` once, and is legal whichever room fills it.
    package static func name(_ expected: String, isLegal: @escaping (String) -> Bool) -> Self {
        .scalar(.text, expected) { text throws(Complaint) in
            let pattern = NameTemplate(text)
            let longest = RoomName(String(repeating: "x", count: 64)) ?? .lobby
            let name = pattern.filled(room: longest)
            guard !pattern.hasStrayBraces, pattern.placeholders.isEmpty || pattern.placeholders == [.room] else {
                throw Complaint("has braces other than one {room}", "Write {room} at most once.")
            }
            return isLegal(name) ? pattern : nil
        }
    }
}
