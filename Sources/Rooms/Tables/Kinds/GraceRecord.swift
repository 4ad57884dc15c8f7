import Formats
import JSON
import Signals
import Text
import Time

/// A member who went without a goodbye, for the gateways that load their room before their grace is over.
package enum GraceRecord: RecordKind {
    package typealias Key = RoomUser

    package struct Value: Equatable {
        package let presence: SharedSignal
        let start: Timestamp
        let length: Seconds

        package init(_ presence: SharedSignal, from start: Timestamp, lasting length: Seconds) {
            self.presence = presence
            self.start = start
            self.length = length
        }

        /// In seconds since 1970.
        package var end: Double { start.seconds + length }

        /// For a record that no gateway has vouched for, whose `via` is only a label.
        package var withoutDoor: Self {
            var member = presence.signal
            member.door = nil
            return Self(SharedSignal(member), from: start, lasting: length)
        }

        package static func == (left: Self, right: Self) -> Bool { left.end == right.end }
    }

    /// The topic lies among the user's claims, so a device that follows those still finds the user online. No input's
    /// name can begin with `~`, so it cannot clash with an input's claim.
    package static let filter = "+/presence/+/~~grace"

    package static func place(of key: Key) -> Place? { .room(key.room) }

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> Value? {
        try Value(payload, of: key.user, limits: rules.appLimits)
    }

    package static func payload(of grace: Value, at key: Key) -> Bytes {
        var presence = grace.presence.signal
        presence.time = grace.start
        presence.ttl = JSONNumber(grace.length)
        // In a gateway's message `via` names a door, so a device's own word is left out.
        presence.via = presence.door?.description
        return SignalPayload.write(presence, room: key.room)
    }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "members in a grace", key: "members")
    }

    package static func lifetime(of grace: Value, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        min(grace.end - now.seconds, rules.audience(of: key.room).grace)
    }
}

extension GraceRecord.Value {
    package init?(_ payload: Bytes, of user: UserID, limits: AppLimits) throws(Refusal) {
        var presence = try SignalPayload.read(payload, as: .presence, user: user, limits: limits.withEnvelope)
        guard presence.body == .presence(online: true), let start = presence.time, let ttl = presence.ttl.take() else {
            return nil
        }
        presence.door = presence.via.map(DoorID.init)
        self.init(SharedSignal(presence), from: start, lasting: ttl.value)
    }
}
