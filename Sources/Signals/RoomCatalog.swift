import Text

/// One door's settings for each room: the named rooms, and a template for every other.
///
/// Look-ups are inlinable because they are on every message's path, where unspecialised they showed in the profile.
@usableFromInline package struct RoomCatalog<Entry: Equatable & Sendable>: Equatable, Sendable {
    /// A named room that lacks this door holds nil, which still wins over the template.
    @usableFromInline package var named: [RoomName: Entry?]
    @usableFromInline package var template: Entry?

    package init(named: [RoomName: Entry?] = [:], template: Entry? = nil) {
        (self.named, self.template) = (named, template)
    }

    @inlinable package subscript(room: RoomName) -> Entry? { named[room] ?? template }

    /// The room that a door's own name for it stands for, such as a channel or a namespace.
    @inlinable package func room(called name: String, by pattern: (Entry) -> NamePattern?) -> RoomName? {
        for case (let room, let entry?) in named where pattern(entry)?.is(name, in: room) == true {
            return room
        }
        guard let room = template.flatMap(pattern)?.room(in: name), named[room] == nil else { return nil }
        return room
    }
}

/// A name that may hold `{room}` once, such as `likes-{room}`.
@usableFromInline package struct NamePattern: Equatable, Sendable, CustomStringConvertible {
    @usableFromInline package let description: String
    private let prefix: String
    private let suffix: String?

    package init(_ text: String) {
        description = text
        let parts = text.replacingBytes(of: "{room}", with: "\0").cut(at: "\0")
        (prefix, suffix) = (parts?.before ?? text, parts?.after)
    }

    package var mentionsRoom: Bool { suffix != nil }

    @usableFromInline func `is`(_ name: String, in room: RoomName) -> Bool { filled(room: room).isExactly(name) }

    package func filled(room: RoomName) -> String { suffix.map { prefix + room.text + $0 } ?? prefix }

    @usableFromInline package func room(in name: String) -> RoomName? {
        suffix.flatMap { name.removing(prefix: prefix)?.removing(suffix: $0) }.flatMap(RoomName.init)
    }
}
