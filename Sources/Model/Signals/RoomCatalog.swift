/// One door's settings for each room: the named rooms, and a template for every other.
///
/// The look-up is inlinable because it is on every message's path, where unspecialised it showed in the profile.
@usableFromInline package struct RoomCatalog<Entry: Equatable & Sendable>: Equatable, Sendable {
    /// A named room that lacks this door holds nil, which still wins over the template.
    @usableFromInline package var named: [RoomName: Entry?]
    @usableFromInline package var template: Entry?

    package init(named: [RoomName: Entry?] = [:], template: Entry? = nil) {
        self.named = named
        self.template = template
    }

    @inlinable package subscript(room: RoomName) -> Entry? { named[room] ?? template }

    package func map<Other>(_ transform: (Entry) -> Other) -> RoomCatalog<Other> {
        RoomCatalog<Other>(named: named.mapValues { $0.map(transform) }, template: template.map(transform))
    }

    /// Nil is the template.
    package mutating func add(_ entry: Entry?, for room: RoomName?) {
        if let room { named[room] = .some(entry) } else { template = entry }
    }
}
