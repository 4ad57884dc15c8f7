import Signals

/// One piece of a zone.
enum Shape {
    /// The radius is in metres.
    case circle(centre: Coordinate, radius: Double)
    /// The outline, and then any holes.
    case polygon(rings: [[Coordinate]], Geometry)

    var boxes: [Box] {
        switch self {
        case .circle(let centre, let radius): centre.surroundings(within: radius).wrapped
        case .polygon(let rings, _): [Box(around: rings[0])]
        }
    }

    /// The edge is inside.
    func covers(_ point: Coordinate) -> Bool {
        switch self {
        case .circle(let centre, let radius): centre.metres(to: point) <= radius
        case .polygon(_, let geometry): geometry.covers(point)
        }
    }

    /// Whether all that is so near the point is inside.
    func covers(_ metres: Double, round point: Coordinate) -> Bool {
        switch self {
        case .circle(let centre, let radius): centre.metres(to: point) + metres <= radius
        case .polygon(_, let geometry): geometry.covers(ring: point.surroundings(within: metres).ellipse)
        }
    }

    func isWithin(_ metres: Double, of point: Coordinate) -> Bool {
        switch self {
        case .circle(let centre, let radius): return centre.metres(to: point) <= radius + metres
        case .polygon(_, let geometry):
            guard metres > 0 else { return geometry.covers(point) }
            // GEOS measures in degrees, and a circle on the ground is an ellipse in those.
            return point.surroundings(within: metres).wrapped.contains { geometry.intersects(ring: $0.ellipse) }
        }
    }
}
