import Glibc
import Signals

/// A place on the earth, in degrees.
struct Coordinate: Equatable, CustomStringConvertible {
    /// On a sphere of the earth's mean radius, which is right to half a percent.
    static let metresInDegree = 6_371_008.8 * Double.pi / 180

    var lon: Double
    var lat: Double

    /// As GeoJSON writes it.
    var description: String { "[\(lon),\(lat)]" }

    /// By the haversine formula.
    func metres(to other: Coordinate) -> Double {
        let north = sin((other.lat - lat).radians / 2)
        let east = sin((other.lon - lon).radians / 2)
        let haversine = north * north + cos(lat.radians) * cos(other.lat.radians) * east * east
        return 2 * asin(min(haversine.squareRoot(), 1)).degrees * Self.metresInDegree
    }

    /// The box round all that is so near. It may reach past the antimeridian or a pole.
    func surroundings(within metres: Double) -> Box {
        let height = metres / Self.metresInDegree
        let width = abs(lat) + height >= 90 ? 360 : asin(min(sin(height.radians) / cos(lat.radians), 1)).degrees
        return Box(west: lon - width, south: lat - height, east: lon + width, north: lat + height)
    }
}

extension Coordinate {
    init(_ position: Position) { self.init(lon: position.lon.value, lat: position.lat.value) }
}

extension Double {
    fileprivate var radians: Double { self * .pi / 180 }
    fileprivate var degrees: Double { self * 180 / .pi }
}
