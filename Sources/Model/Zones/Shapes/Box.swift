import Glibc
import Signals

/// A range of longitudes and of latitudes.
struct Box {
    static let empty = Box(west: .infinity, south: .infinity, east: -.infinity, north: -.infinity)

    var west: Double
    var south: Double
    var east: Double
    var north: Double

    func contains(_ point: Coordinate) -> Bool {
        point.lon >= west && point.lon <= east && point.lat >= south && point.lat <= north
    }

    func union(_ other: Box) -> Box {
        Box(
            west: min(west, other.west), south: min(south, other.south), east: max(east, other.east),
            north: max(north, other.north))
    }

    /// Itself, and if it reaches the antimeridian, a copy that comes in from the map's other side.
    var wrapped: [Box] {
        guard east - west < 360, west <= -180 || east >= 180 else { return [self] }
        let turn: Double = east >= 180 ? -360 : 360
        return [self, Box(west: west + turn, south: south, east: east + turn, north: north)]
    }

    /// The ring of the ellipse that fills it. Its chords cut off about a thousandth of the radius.
    var ellipse: [Coordinate] {
        Self.unitCircle.map {
            Coordinate(
                lon: (west + east + $0.lon * (east - west)) / 2, lat: (south + north + $0.lat * (north - south)) / 2)
        }
    }

    private static let unitCircle = (0...64).map { step in
        let angle = Double(step % 64) * .pi / 32
        return Coordinate(lon: cos(angle), lat: sin(angle))
    }
}

extension Box {
    init(around points: [Coordinate]) {
        self = points.reduce(.empty) { $0.union(Box(west: $1.lon, south: $1.lat, east: $1.lon, north: $1.lat)) }
    }
}

extension Coordinate {
    /// The box round all that is so near. It may reach past the antimeridian or a pole.
    func surroundings(within metres: Double) -> Box {
        let height = metres / Self.metresInDegree
        let width = abs(lat) + height >= 90 ? 360 : asin(min(sin(height.radians) / cos(lat.radians), 1)).degrees
        return Box(west: lon - width, south: lat - height, east: lon + width, north: lat + height)
    }
}
