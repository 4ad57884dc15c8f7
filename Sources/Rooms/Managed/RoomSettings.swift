import Config
import Formats
import JSON
import Signals
import Text
import Time

/// What a backend lays over bridge.yml's entry for one managed room.
package final class RoomSettings: Equatable {
    package static let sizeLimit = 16 << 10

    /// As it was written.
    package let fields: JSONObject
    package let until: Timestamp?
    let audience: AudienceTerms
    private let doors: [DoorID: DoorTerms]

    package convenience init(_ payload: Bytes, under rules: RoomRules) throws(Refusal) {
        try Self.check(size: payload.count)
        guard let fields = try JSONValue(payload: payload, limits: rules.appLimits).object else {
            throw Refusal(#"a room's settings are a JSON object, such as {} or {"totals":true}"#)
        }
        // Every gateway must take them as we write them.
        try Self.check(size: fields.encoded().count)
        try self.init(fields, under: rules)
    }

    init(_ fields: JSONObject, under rules: RoomRules) throws(Refusal) {
        self.fields = fields
        until = try fields.time(at: "until")
        (audience, doors) = try fields.read { room in
            room.allow(["until", "data"])
            var doors: [DoorID: DoorTerms] = [:]
            for door in rules.doors {
                doors[door.id] = room.live.section(door.id.description) {
                    DoorTerms($0, withEntrance: door.rules.canBeOpen)
                }
            }
            return (AudienceTerms(room, isSettings: true), doors)
        }
    }

    package static func == (left: RoomSettings, right: RoomSettings) -> Bool { left.fields == right.fields }

    package subscript(door: DoorID) -> DoorTerms? { doors[door] }

    private static func check(size: Int) throws(Refusal) {
        if size > sizeLimit { throw Refusal("a room's settings may have \(sizeLimit) bytes", cause: .tooLarge) }
    }

    /// Throws if some of it would have no effect in that room.
    package func checkFits(_ room: RoomName, under rules: RoomRules, now: Timestamp) throws(Refusal) {
        try rules.checkIsManaged(room)
        if let until, until <= now { throw Refusal("its 'until', \(until), is over") }
        for door in rules.doors where doors[door.id] != nil && door.policies[room] == nil {
            throw Refusal("'\(door.id)' has no effect, since this room has no \(door.id) entry in bridge.yml")
        }
    }
}
