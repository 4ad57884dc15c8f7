import Config
import Formats
import JSON
import Signals
import Text
import Time

/// A zone as a backend has given it.
package final class RunTimeZone: Equatable {
    private static let mostUsers = 1000
    /// It is repeated in every message about the zone.
    private static let mostData = 4096

    /// As it was written.
    package let fields: JSONObject
    package let zone: Zone
    package let until: Timestamp?

    package convenience init(named name: String, _ payload: Bytes, limits: AppLimits) throws(Refusal) {
        guard let fields = try JSONValue(payload: payload, limits: limits).object else {
            throw Refusal(#"a zone is a JSON object, such as {"lat":52.37,"lon":4.89,"radius":80}"#)
        }
        // Every gateway must take it as we write it.
        try limits.check(size: fields.encoded().count)
        try self.init(named: name, fields)
    }

    private init(named name: String, _ fields: JSONObject) throws(Refusal) {
        guard Zone.isName(name) else { throw Refusal(Zone.nameRule) }
        self.fields = fields
        until = try fields.time(at: "until")
        let (circle, terms, users) = try fields.read { entry in
            entry.allow(["zone", "geometry", "until", "data"])
            return (Zone.circle(in: entry), Zone.Terms(entry), entry.live.value("users", .list(of: .text)))
        }
        var zone = terms.applied(to: Zone(name: ExactText(name), shapes: try Self.shapes(in: fields, circle: circle)))
        zone.users = try users.map(Self.users)
        zone.data = fields["data"] == .null ? nil : fields["data"]
        guard zone.data?.encoded().count ?? 0 <= Self.mostData else {
            throw Refusal("a zone's 'data' may have \(Self.mostData) bytes", cause: .tooLarge)
        }
        self.zone = zone
    }

    package static func == (left: RunTimeZone, right: RunTimeZone) -> Bool { left.fields == right.fields }

    /// With its name.
    package var entry: Bytes {
        JSONObject(fields: [.init("zone", zone.name.text.json)] + fields.fields.filter { $0.key != "zone" }).encoded()
    }

    /// Nil if they were the only one who counted.
    package func without(_ user: UserID) -> RunTimeZone? {
        var rest = fields
        rest["users"] = zone.users.map { .array($0.subtracting([user]).sorted().map(\.json)) }
        return try? RunTimeZone(named: zone.name.text, rest)
    }

    private static func users(_ ids: [String]) throws(Refusal) -> Set<UserID> {
        guard (1...mostUsers).contains(ids.count) else {
            throw Refusal("'users' names 1 to \(mostUsers) users. Leave it out for everyone")
        }
        return Set(try ids.map(UserID.init(checking:)))
    }

    /// A shape that crosses itself is not repaired, since its sender is there to be told.
    private static func shapes(in fields: JSONObject, circle: Shape?) throws(Refusal) -> [Shape] {
        func isGiven(_ key: String) -> Bool { fields[key] ?? .null != .null }
        guard isGiven("geometry"), let given = fields["geometry"] else {
            if let circle { return [circle] }
            let missing = Zone.circleKeys.first { !isGiven($0) } ?? "lat"
            throw Refusal("'\(missing)' is missing. Give a circle's lat, lon and radius, or a GeoJSON geometry")
        }
        let geometry = given["geometry"] ?? given
        let isPoint = geometry["type"]?.string?.asciiLowercased == "point"
        if let key = Zone.circleKeys.first(where: { isGiven($0) && !(isPoint && $0 == "radius") }) {
            throw Refusal("'\(key)' is for a circle, and this zone has a geometry")
        }
        let shapes: [Shape]
        do {
            let radius = fields["radius"] ?? given["properties"]?["radius"]
            shapes = try ShapeReader(geometry, radius: radius, geos: GEOS(), mayRepair: false).shapes
        } catch {
            throw Refusal("the zone \(error.cause). \(error.remedy)")
        }
        guard !shapes.isEmpty else {
            throw Refusal("its geometry has no area. A point needs a radius, and a line must be closed")
        }
        return shapes
    }
}
