import JSON
import Rooms
import Signals
import Text
import Time

/// What the outputs last said of one user, while that is not "gone". The next leader says the difference from the truth.
enum SaidRecord: RecordKind {
    struct Key: Hashable {
        /// An entry of `brokers`, which may be behind the rest. Nil is for URLs and our own broker.
        let broker: String?
        let user: RoomUser
    }

    struct Value: Equatable {
        var isOnline = false
        var hasPosition = false
        var zones: Set<ExactText> = []
        /// The room has forgotten it by the time that they leave a zone by going offline.
        var name: String?

        /// Set when our broker has lost some of what we sent, and so may retain anything of this user's, also in these zones.
        var revivedZones: Set<ExactText>?

        var isEmpty: Bool { !isOnline && !hasPosition && zones.isEmpty && revivedZones == nil }

        /// All that the outputs' retained topics may say.
        var retained: Self {
            guard let revivedZones else { return self }
            return Self(isOnline: true, hasPosition: true, zones: zones.union(revivedZones), name: name)
        }
    }

    static let filter = Tables.privateFolder + "said/+/+/+"
    static let recordsProgress = true
    private static let ownBroker = "~"

    static func parts(of key: Key) -> [String] { [key.broker ?? ownBroker, key.user.room.text, key.user.user.text] }

    static func key(from parts: [String]) throws(Refusal) -> Key {
        let user = RoomUser(try UserID(checking: parts[2]), in: try RoomName(checking: parts[1]))
        return Key(broker: parts[0] == ownBroker ? nil : parts[0], user: user)
    }

    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> Value? {
        guard let fields = try? JSONValue(parsing: payload) else { return nil }
        func names(_ key: String) -> Set<ExactText>? {
            fields[key]?.array.map { Set($0.compactMap(\.string).map(ExactText.init)) }
        }
        return Value(
            isOnline: fields["online"] == .bool(true), hasPosition: fields["position"] == .bool(true),
            zones: names("zones") ?? [], name: fields["name"]?.string, revivedZones: names("revived"))
    }

    static func merging(_ remembered: Value?, withOutdated saved: Value, at key: Key) -> Value? {
        guard key.broker == nil else { return remembered }
        var said = remembered ?? Value(name: saved.name)
        said.revivedZones = saved.retained.zones.union(said.revivedZones ?? [])
        return said
    }

    static func payload(of said: Value, at key: Key) -> Bytes {
        let fields: JSONObject = [
            "online": said.isOnline, "position": said.hasPosition, "zones": said.zones.sorted().map(\.text),
            "name": said.name, "revived": said.revivedZones?.sorted().map(\.text),
        ]
        return fields.encoded()
    }

    static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members + rules.limits.positions, of: "users that outputs have told of", key: "members")
    }
}

extension SaidRecord.Value {
    /// The events that would take back all that it says, in the order in which they happen.
    func endings(of user: UserID, at now: Timestamp) -> [OutputEvent] {
        var events: [OutputEvent] = []
        if hasPosition { events.append(.signal(Signal(.location(nil), user: user))) }
        if isOnline { events.append(.signal(Signal(.presence(online: true), user: user, name: name).leaving(at: now))) }
        for zone in zones.sorted() {
            events.append(.zone(ZoneCrossing(of: user, zone: zone.text, isInside: false, time: now, position: nil)))
        }
        return events
    }

    mutating func note(_ event: OutputEvent, keepsPosition: Bool) {
        switch event.kind {
        case .online: isOnline = true
        case .offline:
            isOnline = false
            hasPosition = hasPosition && keepsPosition
        case .location: hasPosition = !event.endsPosition
        case .enter: zones.insert(ExactText(event.zone ?? ""))
        case .leave: zones.remove(ExactText(event.zone ?? ""))
        case .like, .reaction, .late, .stats: break
        }
    }

    func intersection(_ other: Self) -> Self {
        Self(
            isOnline: isOnline && other.isOnline, hasPosition: hasPosition && other.hasPosition,
            zones: zones.intersection(other.zones), name: name)
    }

    func subtracting(_ other: Self) -> Self {
        Self(
            isOnline: isOnline && !other.isOnline, hasPosition: hasPosition && !other.hasPosition,
            zones: zones.subtracting(other.zones), name: name)
    }
}
