import Formats
import JSON
import MQTT
import Signals
import Text

/// A user's entering of a zone, for as long as they are in it.
package enum VisitRecord: RecordKind {
    package static let filter = "+/zone/+/+"
    package static let recordsProgress = true

    package static func parts(of visit: ZoneVisit) -> [String] { [visit.room.text, visit.zone, visit.user.text] }

    package static func key(from parts: [String]) throws(Refusal) -> ZoneVisit {
        ZoneVisit(of: try UserID(checking: parts[2]), to: parts[1], in: try RoomName(checking: parts[0]))
    }

    package static func place(of visit: ZoneVisit) -> Place? { .room(visit.room) }
    package static func user(of visit: ZoneVisit) -> UserID? { visit.user }

    package static func value(in payload: Bytes, at visit: ZoneVisit, under rules: RoomRules) throws(Refusal)
        -> ZoneCrossing?
    {
        let crossing = try ZoneCrossing(JSONValue(payload: payload, limits: rules.appLimits.withEnvelope), of: visit)
        return crossing.isInside ? crossing : nil
    }

    package static func payload(of entering: ZoneCrossing, at visit: ZoneVisit) -> Bytes {
        entering.fields(in: visit.room).encoded()
    }

    package static func limit(for visit: ZoneVisit, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.positions, of: "users in zones", key: "positions")
    }
}

extension RetainedTable<VisitRecord> {
    /// It comes back as an event. A leaving must have no payload, so a property says when, where and why.
    package func record(_ crossing: ZoneCrossing, in room: RoomName) {
        let visit = crossing.visit(in: room)
        guard !crossing.isInside else { return set(crossing, for: visit, pace: .always) }
        var fields = crossing.fields(in: room)
        for named in ["signal", "room", "user", "zone", "data"] { fields[named] = nil }
        delete(visit, saying: UserProperty(name: "left", value: fields.text))
    }
}

extension RetainedTable<VisitRecord>.Change {
    var crossing: ZoneCrossing {
        if let value { return value }
        let details = message?.content[property: "left"].flatMap { try? JSONValue(parsing: $0) }
        guard let leaving = details.flatMap({ try? ZoneCrossing($0, of: key) }), !leaving.isInside else {
            return key.leaving(at: nil).following(oldValue)
        }
        return leaving.following(oldValue)
    }
}
