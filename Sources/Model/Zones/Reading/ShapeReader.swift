import JSON
import Signals
import Text

/// Reads the shapes of a GeoJSON geometry. Each fault's cause continues a sentence that begins with the feature.
struct ShapeReader {
    /// What reprojection leaves over, as in 180.00000000000006.
    private static let rounding = 1e-6

    private(set) var shapes: [Shape] = []
    /// Why each polygon that has been repaired was not valid.
    private(set) var repairs: [String] = []
    private let geos: GEOS
    private let mayRepair: Bool

    /// A Point is a circle if there is a `radius`. A closed line is a polygon. Other points and lines have no shape.
    init(_ geometry: JSONValue, radius: JSONValue?, geos: GEOS, mayRepair: Bool) throws(ZoneFault) {
        self.geos = geos
        self.mayRepair = mayRepair
        guard geometry["type"]?.string?.asciiLowercased == "point", let radius, radius != .null else {
            try read(geometry)
            return
        }
        guard let metres = radius.identifier.flatMap({ Double($0.trimmed) }) ?? radius.number?.value,
            (1...10_000_000).contains(metres)
        else {
            throw ZoneFault("has a radius that is not from 1 to 10000000 metres", "Give a number.")
        }
        let centre = try Self.ring(.array([geometry["coordinates"] ?? .null]))
        try Self.checkAreDegrees(centre)
        shapes = [.circle(centre: centre[0], radius: metres)]
    }

    private mutating func read(_ geometry: JSONValue) throws(ZoneFault) {
        let coordinates = geometry["coordinates"]
        switch geometry["type"]?.string?.asciiLowercased {
        case "polygon": try read(polygon: coordinates)
        case "multipolygon": for part in try Self.list(coordinates) { try read(polygon: part) }
        case "linestring": try read(line: coordinates)
        case "multilinestring": for part in try Self.list(coordinates) { try read(line: part) }
        case "geometrycollection": for part in geometry["geometries"]?.array ?? [] { try read(part) }
        case "point", "multipoint": break
        case nil where geometry == .null: break
        default: throw ZoneFault("has a geometry of no type that GeoJSON knows", "Make it a Polygon or a MultiPolygon.")
        }
    }

    private mutating func read(line: JSONValue?) throws(ZoneFault) {
        let points = try Self.ring(line ?? .null)
        if points.count >= 4, points.first == points.last { try add([points]) }
    }

    private mutating func read(polygon: JSONValue?) throws(ZoneFault) {
        try add(Self.list(polygon).map(Self.ring).filter { !$0.isEmpty })
    }

    private mutating func add(_ drawn: [[Coordinate]]) throws(ZoneFault) {
        guard let outline = drawn.first else { return }
        try Self.checkAreDegrees(drawn.joined())
        // A web map that was scrolled round the world gives longitudes that are a whole turn off.
        let box = Box(around: outline)
        let turn: Double = box.west >= 180 ? -360 : box.east <= -180 ? 360 : 0
        var rings: [[Coordinate]] = []
        for points in drawn {
            let ring = try Self.closed(points.map { Coordinate(lon: $0.lon + turn, lat: $0.lat) })
            guard ring.count < 4 else {
                rings.append(ring)
                continue
            }
            guard mayRepair else { throw ZoneFault("has a ring of fewer than three corners", "Redraw or delete it.") }
            repairs.append("A ring of fewer than three corners")
            if rings.isEmpty { return }
        }
        let geometry = Geometry(rings: rings, in: geos)
        let fault = geometry?.fault
        if let geometry, fault == nil { return shapes.append(.polygon(rings: rings, geometry)) }
        let reason = (fault ?? "Unknown fault").replacingBytes(of: "[", with: " at [")
        guard mayRepair, let geometry else {
            throw ZoneFault("is not a valid polygon: \(reason)", "Redraw it there, or run Fix Geometries in QGIS.")
        }
        repairs.append(reason)
        shapes += geometry.repaired.compactMap { rings in
            Geometry(rings: rings, in: geos).map { .polygon(rings: rings, $0) }
        }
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
