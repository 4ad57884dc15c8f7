import JSON
import Signals
import Time

/// One recorded fix, in the whole numbers that it is stored as.
package struct TrackPoint: Equatable, Comparable, Sendable {
    /// Milliseconds since 1970.
    package var time: Int
    /// Ten-millionths of a degree.
    package let lat, lon: Int32
    /// Hundredths of a metre, of a metre a second, and of a degree.
    package let accuracy, altitude, speed, heading: Int32?

    package init(
        time: Int, lat: Int32, lon: Int32, accuracy: Int32? = nil, altitude: Int32? = nil, speed: Int32? = nil,
        heading: Int32? = nil
    ) {
        self.time = time
        self.lat = lat
        self.lon = lon
        self.accuracy = accuracy
        self.altitude = altitude
        self.speed = speed
        self.heading = heading
    }

    /// A measure that is too large to be true is left out.
    package init(_ position: Position, at time: Timestamp) {
        func hundredths(_ measure: JSONNumber?) -> Int32? {
            measure.flatMap { Int32(exactly: ($0.value * 100).rounded()) }
        }
        func degrees(_ number: JSONNumber) -> Int32 { Int32(exactly: (number.value * 1e7).rounded()) ?? 0 }
        self.init(
            time: time.milliseconds, lat: degrees(position.lat), lon: degrees(position.lon),
            accuracy: hundredths(position.accuracy),
            altitude: hundredths(position.altitude), speed: hundredths(position.speed),
            heading: hundredths(position.heading))
    }

    /// Two of which neither is less are one fix.
    package static func < (left: Self, right: Self) -> Bool {
        (left.time, left.lat, left.lon) < (right.time, right.lat, right.lon)
    }

    package var timestamp: Timestamp { Timestamp(milliseconds: time) }
    package var coordinate: Coordinate { Coordinate(lon: Double(lon) / 1e7, lat: Double(lat) / 1e7) }

    func metres(to other: TrackPoint) -> Double { coordinate.metres(to: other.coordinate) }

    func seconds(to later: TrackPoint) -> Seconds { Double(later.time - time) / 1000 }
}

extension [TrackPoint] {
    /// In order, with each fix once.
    package func sortedWithoutRepeats() -> Self {
        sorted().reduce(into: []) { kept, point in
            if let last = kept.last, !(last < point) { return }
            kept.append(point)
        }
    }
}
