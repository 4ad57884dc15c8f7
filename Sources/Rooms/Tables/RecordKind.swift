import MQTT
import Signals
import Text
import Time

/// One kind of retained record, such as a ban. It gives a `RetainedTable` its topic, codec, limit, lifetime and scope.
package protocol RecordKind {
    associatedtype Key: Hashable
    associatedtype Value: Equatable

    /// Its topics below the root, with a `+` for each part of a key, or a last `#` for all the rest. A private table's
    /// begin with `Tables.privateFolder`. A kind whose topics lie under a room must be among `Tables.roomKinds`.
    static var filter: String { get }

    /// What stands for each `+`, unescaped.
    static func parts(of key: Key) -> [String]
    static func key(from parts: [String]) throws(Refusal) -> Key
    /// Nil for an empty payload.
    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> Value?
    static func payload(of value: Value, at key: Key) -> Bytes

    /// An MQTT property for our own bookkeeping, for a kind whose payload is read by users.
    static func property(of value: Value) -> UserProperty?
    static func readProperty(of message: Publication, into value: inout Value)
    /// True if its writes must reach the broker in order with a kept session's cursor. They then share the cursor's
    /// line in the outbox, and not their room's.
    static var keepsOrderWithCursor: Bool { get }
    /// It says how far the leader has got. A change that has not reached the broker when the lead is lost is dropped,
    /// because what came before it may have been lost too, and the next leader does all of that again.
    static var recordsProgress: Bool { get }

    /// The room or address under whose topics it lies. One with none is known only to a gateway that hears everything.
    static func place(of key: Key) -> Place?
    /// Every gateway hears it, whatever rooms it has a use for. Its filter must be among the `Topics.common`.
    static var isHeardByAll: Bool { get }
    /// Whose limit it counts against.
    static func user(of key: Key) -> UserID?

    /// Nil if there is always room for this one.
    static func limit(for key: Key, under rules: RoomRules) -> TableLimit?
    /// How long it has left by today's rules, which is no time if it has lost its rule. Nil is for ever.
    static func lifetime(of value: Value, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds?
    /// By default its records are `restored`.
    static var retention: Retention { get }
    /// Whether the leader writes it again before its lease is over.
    static func isRenewed(_ value: Value) -> Bool
    /// Whether a leader should give up what it holds for what another leader has just written.
    static func replaces(_ value: Value, _ held: Value) -> Bool
    /// Whether what a leader has written since the broker lost its state gives way to what is restored from before.
    static func givesWay(_ held: Value, toRestored value: Value) -> Bool
    /// What to write where the broker is behind what we remember, because it has gone back or has missed our write.
    static func merging(_ remembered: Value?, withOutdated saved: Value, at key: Key) -> Value?
    /// Throws for a person's message that must have no effect.
    static func check(_ value: Value?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp)
        throws(Refusal)
    /// What a person has just retained is deleted if it is refused, even where it has replaced nothing.
    static var deletesRefused: Bool { get }
    /// For a person's message that has taken effect, and may not do what they meant.
    static func warning(
        about value: Value?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    ) -> String?
}

/// What keeps a kind's records on the broker.
package enum Retention: Equatable, Sendable {
    /// Each change counts in the `WriteHistory`, and gateways restore the records if the broker loses them.
    case restored
    /// The broker forgets a record that nobody has written for so long. Changes are not counted, and nothing is restored.
    case leased(Seconds)

    var lease: Seconds? { if case .leased(let lease) = self { lease } else { nil } }
}

extension RecordKind {
    package static var retention: Retention { .restored }

    package static var keepsOrderWithCursor: Bool { recordsProgress }
    package static var recordsProgress: Bool { false }
    package static var isHeardByAll: Bool { false }

    package static func property(of value: Value) -> UserProperty? { nil }
    package static func readProperty(of message: Publication, into value: inout Value) {}
    package static func place(of key: Key) -> Place? { nil }
    package static func user(of key: Key) -> UserID? { nil }
    package static func lifetime(of value: Value, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        nil
    }
    package static func isRenewed(_ value: Value) -> Bool { false }
    package static func replaces(_ value: Value, _ held: Value) -> Bool { true }
    package static func givesWay(_ held: Value, toRestored value: Value) -> Bool { false }
    package static func merging(_ remembered: Value?, withOutdated saved: Value, at key: Key) -> Value? { remembered }
    package static func check(
        _ value: Value?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    )
        throws(Refusal)
    {}
    package static var deletesRefused: Bool { false }
    package static func warning(
        about value: Value?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    ) -> String? { nil }

    /// Below the root.
    package static func topic(of key: Key) -> String {
        var parts = parts(of: key)[...]
        let levels = filter.fields(separatedBy: "/").map { level -> String in
            switch level {
            case "+": TopicLevel.escape(parts.popFirst() ?? "")
            case "#": parts.map(TopicLevel.escape).joined(separator: "/")
            default: level
            }
        }
        return levels.joined(separator: "/")
    }

    /// Of a topic below the root that the filter matches.
    package static func key(of topic: String) throws(Refusal) -> Key {
        let pattern = filter.fields(separatedBy: "/")
        let parts = topic.fields(separatedBy: "/").enumerated().filter { index, _ in
            let level = pattern[min(index, pattern.count - 1)]
            return level == "+" || level == "#"
        }
        return try key(from: parts.map { TopicLevel.unescape($0.element) })
    }
}

/// The keys of a table that has a record for some of the users in each room.
extension RecordKind where Key == RoomUser {
    package static func parts(of key: Key) -> [String] { [key.room.text, key.user.text] }

    package static func key(from parts: [String]) throws(Refusal) -> Key {
        RoomUser(try UserID(checking: parts[1]), in: try RoomName(checking: parts[0]))
    }

    package static func user(of key: Key) -> UserID? { key.user }
}

/// The keys of a table that has a record for some rooms.
extension RecordKind where Key == RoomName {
    package static func parts(of key: Key) -> [String] { [key.text] }
    package static func key(from parts: [String]) throws(Refusal) -> Key { try RoomName(checking: parts[0]) }
}

/// How many records a table may have.
package struct TableLimit {
    let count: Int
    private let things: String
    private let key: String

    var refusal: Refusal { .limit(count, of: things, key: key) }

    /// `key` is under `limits` in bridge.yml.
    package init(_ count: Int, of things: String, key: String) {
        self.count = count
        self.things = things
        self.key = key
    }
}
