import JSON
import Text

/// Any text of 1 to 128 bytes, compared as bytes.
package struct UserID: Hashable, Comparable, Sendable, CustomStringConvertible, JSONRepresentable {
    package static let rule = "a user id is 1 to 128 bytes of text"
    package static let anonymous = UserID(id: ExactText("anonymous"))

    private let id: ExactText

    private init(id: ExactText) { self.id = id }

    package init?(_ text: String) {
        guard (1...128).contains(text.utf8.count) else { return nil }
        id = ExactText(text)
    }

    package var text: String { id.text }
    package var description: String { text }
    package var json: JSONValue { .string(text) }

    package static func < (left: Self, right: Self) -> Bool { left.id < right.id }
}

@usableFromInline package struct RoomName: Hashable, Comparable, Sendable, CustomStringConvertible, JSONRepresentable {
    package static let rule = "a room name is 1 to 64 letters, digits, '_' or '-', and starts with a letter or digit"
    package static let lobby = RoomName(valid: "lobby")

    package let text: String

    private init(valid: String) { text = valid }

    package init?(_ text: String) {
        guard let first = text.utf8.first, first.isLetter || first.isDigit, text.utf8.count <= 64,
            text.utf8.allSatisfy({ $0.isLetter || $0.isDigit || $0 == "_" || $0 == "-" })
        else { return nil }
        self.text = text
    }

    @usableFromInline package var description: String { text }
    package var json: JSONValue { .string(text) }

    @usableFromInline package static func < (left: Self, right: Self) -> Bool { left.text < right.text }
}

extension UserID {
    package init(checking text: String) throws(Refusal) {
        guard let user = UserID(text) else { throw Refusal(Self.rule) }
        self = user
    }
}

extension RoomName {
    package init(checking text: String) throws(Refusal) {
        guard let room = RoomName(text) else { throw Refusal(Self.rule) }
        self = room
    }
}

/// One user in one room.
package struct RoomUser: Hashable, Sendable {
    package let room: RoomName
    package let user: UserID

    package init(_ user: UserID, in room: RoomName) {
        self.user = user
        self.room = room
    }
}

/// An app protocol.
package struct DoorID: Hashable, Sendable, CustomStringConvertible {
    package let description: String

    package init(_ name: String) { description = name }
}

/// Something that belongs to one door alone: a Pusher channel, or for the other doors a room.
package struct DoorAddress: Hashable, Sendable {
    package let door: DoorID
    private let exactName: ExactText

    package init(_ door: DoorID, _ name: String) {
        self.door = door
        exactName = ExactText(name)
    }

    package var name: String { exactName.text }
}

/// A room, or something of one door's that works like one.
package enum Place: Hashable, Sendable {
    case room(RoomName)
    /// Such as a Pusher channel that no room names.
    case door(DoorAddress)

    package var room: RoomName? { if case .room(let room) = self { room } else { nil } }
}
