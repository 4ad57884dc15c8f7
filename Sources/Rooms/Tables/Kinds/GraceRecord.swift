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
        package let end: Timestamp

        package init(_ presence: SharedSignal, until end: Timestamp) {
            self.presence = presence
            self.end = end
        }

        package static func == (left: Self, right: Self) -> Bool { left.end == right.end }
    }

    package static let filter = "+/grace/+"

    package static func room(of key: Key) -> RoomName? { key.room }

    package static func value(in payload: Bytes, at key: Key, limits: AppLimits) throws(Refusal) -> Value? {
        guard !payload.isEmpty else { return nil }
        let fields = try JSONValue(payload: payload, limits: limits.withEnvelope)
        guard let end = fields["until"].flatMap({ Timestamp($0) }), let member = fields["member"] else {
            throw Refusal("gateways write who is in a grace, from the room's presence.grace in bridge.yml")
        }
        var presence = try SignalPayload.read(member, as: .presence, user: key.user)
        presence.door = fields["door"]?.string.map(DoorID.init)
        return Value(SharedSignal(presence), until: end)
    }

    package static func payload(of grace: Value, at key: Key) -> Bytes {
        let presence = grace.presence.signal
        let member = try? JSONValue(parsing: SignalPayload.write(presence, room: key.room), maxDepth: .max)
        return (["until": grace.end, "door": presence.door?.description, "member": member] as JSONObject).encoded()
    }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "members in a grace", key: "members")
    }

    package static func lifetime(of grace: Value, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        min(grace.end.seconds - now.seconds, rules.audience(of: key.room).grace)
    }
}
