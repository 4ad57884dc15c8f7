import JSON
import Text

/// Each fault's cause continues a sentence that begins with the feature.
extension Shape {
    /// What reprojection leaves over, as in 180.00000000000006.
    private static let rounding = 1e-6

    /// The polygons of a GeoJSON geometry. Points and lines have none.
    static func polygons(in geometry: JSONValue, geos: GEOS) throws(ZoneFault) -> [Shape] {
        var shapes: [Shape] = []
        switch geometry["type"]?.string?.asciiLowercased {
        case "polygon": if let shape = try Shape(polygon: geometry["coordinates"], geos: geos) { shapes = [shape] }
        case "multipolygon":
            for part in try list(geometry["coordinates"]) {
                if let shape = try Shape(polygon: part, geos: geos) { shapes.append(shape) }
            }
        case "geometrycollection":
            for part in geometry["geometries"]?.array ?? [] { shapes += try polygons(in: part, geos: geos) }
        case "point", "multipoint", "linestring", "multilinestring": break
        case nil where geometry == .null: break
        default: throw ZoneFault("has a geometry of no type that GeoJSON knows", "Make it a Polygon or a MultiPolygon.")
        }
        return shapes
    }

    /// Nil if it is empty.
    private init?(polygon: JSONValue?, geos: GEOS) throws(ZoneFault) {
        var rings = try Self.list(polygon).map(Self.ring).filter { !$0.isEmpty }
        guard let outline = rings.first else { return nil }
        try Self.checkAreDegrees(rings.joined())
        // A web map that was scrolled round the world gives longitudes that are a whole turn off.
        let box = Box(around: outline)
        let turn: Double = box.west >= 180 ? -360 : box.east <= -180 ? 360 : 0
        for index in rings.indices {
            rings[index] = try Self.closed(rings[index].map { Coordinate(lon: $0.lon + turn, lat: $0.lat) })
        }
        let geometry = Geometry(rings: rings, in: geos)
        let fault = geometry?.fault
        guard let geometry, fault == nil else {
            let reason = (fault ?? "Unknown fault").replacingBytes(of: "[", with: " at [")
            throw ZoneFault("is not a valid polygon: \(reason)", "Redraw it there, or run Fix Geometries in QGIS.")
        }
        self = .polygon(rings: rings, geometry)
    }

    private static var misshapen: ZoneFault {
        ZoneFault(
            "has coordinates that are not rings of [longitude, latitude] numbers",
            "A Polygon's are [[[lon, lat], …]], and a MultiPolygon's have one more pair of brackets.")
    }

    private static func list(_ value: JSONValue?) throws(ZoneFault) -> [JSONValue] {
        guard let items = value?.array else { throw misshapen }
        return items
    }

    /// A height, or anything else after the latitude, is left out.
    private static func ring(_ value: JSONValue) throws(ZoneFault) -> [Coordinate] {
        try list(value).map { point throws(ZoneFault) in
            guard let numbers = point.array, numbers.count >= 2, let lon = numbers[0].number,
                let lat = numbers[1].number
            else { throw misshapen }
            return Coordinate(lon: lon.value, lat: lat.value)
        }
    }

    private static func checkAreDegrees(_ points: some Sequence<Coordinate>) throws(ZoneFault) {
        guard let stray = points.first(where: { abs($0.lat) > 90 + rounding || abs($0.lon) > 540 }) else { return }
        guard points.allSatisfy({ abs($0.lon) <= 90 && abs($0.lat) <= 180 }) else {
            throw ZoneFault("has the point \(stray), which is not in degrees but projected", ZoneFault.exportAdvice)
        }
        throw ZoneFault(
            "has the point \(stray), whose axes look swapped: no latitude is beyond 90",
            "GeoJSON puts the longitude first.")
    }

    private static func closed(_ points: [Coordinate]) throws(ZoneFault) -> [Coordinate] {
        let ring = points.first == points.last ? points : points + points.prefix(1)
        guard ring.count >= 4 else { throw ZoneFault("has a ring of fewer than three corners", "Redraw or delete it.") }
        for (start, end) in zip(ring, ring.dropFirst()) where crossesAntimeridian(from: start, to: end) {
            throw ZoneFault(
                "has an edge across the antimeridian, from \(start) to \(end)",
                "Cut it in two at longitude 180, as a MultiPolygon. If the edge goes the long way, add a point on it.")
        }
        return ring
    }

    /// An edge along a pole, or from one side of the map to the other, can mean only one thing.
    private static func crossesAntimeridian(from start: Coordinate, to end: Coordinate) -> Bool {
        guard max(abs(start.lon), abs(end.lon)) <= 180 + rounding else { return true }
        return abs(start.lon - end.lon) > 180 && min(abs(start.lon), abs(end.lon)) < 180 - rounding
            && min(abs(start.lat), abs(end.lat)) < 90 - rounding
    }
}
