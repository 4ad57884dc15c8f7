import Glibc

/// A place on the earth, in degrees.
package struct Coordinate: Equatable, Sendable, CustomStringConvertible {
    /// On a sphere of the earth's mean radius, which is right to half a percent.
    package static let metresInDegree = 6_371_008.8 * Double.pi / 180

    package var lon: Double
    package var lat: Double

    package init(lon: Double, lat: Double) {
        self.lon = lon
        self.lat = lat
    }

    package init(_ position: Position) { self.init(lon: position.lon.value, lat: position.lat.value) }

    /// As GeoJSON writes it.
    package var description: String { "[\(lon),\(lat)]" }

    /// By the haversine formula.
    package func metres(to other: Coordinate) -> Double {
        let north = sin((other.lat - lat).radians / 2)
        let east = sin((other.lon - lon).radians / 2)
        let haversine = north * north + cos(lat.radians) * cos(other.lat.radians) * east * east
        return 2 * asin(min(haversine.squareRoot(), 1)).degrees * Self.metresInDegree
    }
}

extension Double {
    package var radians: Double { self * .pi / 180 }
    package var degrees: Double { self * 180 / .pi }
}
