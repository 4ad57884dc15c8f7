import Glibc
import JSON

/// A place in metres from the middle of Amsterdam.
struct DemoPlace {
    var east: Double
    var north: Double

    /// A degree has about 111 km one way here, and 68 km the other.
    var fields: JSONObject {
        ["lat": Self.rounded(52.3731 + north / 111_000), "lon": Self.rounded(4.8922 + east / 68_000)]
    }

    /// The bearing is in radians, clockwise from north.
    func moved(_ metres: Double, towards bearing: Double) -> DemoPlace {
        DemoPlace(east: east + metres * sin(bearing), north: north + metres * cos(bearing))
    }

    /// How far the other lies in that direction.
    func reach(to other: DemoPlace, along bearing: Double) -> Double {
        (other.east - east) * sin(bearing) + (other.north - north) * cos(bearing)
    }

    private static func rounded(_ degrees: Double) -> Double { (degrees * 1e5).rounded() / 1e5 }
}
