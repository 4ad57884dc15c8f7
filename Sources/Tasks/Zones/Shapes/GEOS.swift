import CGEOS

/// A context of the GEOS library. To GEOS the earth is flat, with longitude for x and latitude for y.
final class GEOS {
    fileprivate let handle = GEOS_init_r()

    deinit { GEOS_finish_r(handle) }
}

final class Geometry {
    private let geos: GEOS
    fileprivate let pointer: OpaquePointer
    /// An index of its edges, made when it is first asked about.
    private var preparation: OpaquePointer?

    private init?(owning pointer: OpaquePointer?, in geos: GEOS) {
        guard let pointer else { return nil }
        self.pointer = pointer
        self.geos = geos
    }

    convenience init?(point: Coordinate, in geos: GEOS) {
        self.init(owning: GEOSGeom_createPointFromXY_r(geos.handle, point.lon, point.lat), in: geos)
    }

    convenience init?(box: Box, in geos: GEOS) {
        self.init(owning: GEOSGeom_createRectangle_r(geos.handle, box.west, box.south, box.east, box.north), in: geos)
    }

    /// The outline and then any holes, each closed and of at least four points.
    convenience init?(rings: [[Coordinate]], in geos: GEOS) {
        let made = rings.map { ring in
            let numbers = ring.flatMap { [$0.lon, $0.lat] }
            return GEOSCoordSeq_copyFromBuffer_r(geos.handle, numbers, UInt32(ring.count), 0, 0).flatMap {
                GEOSGeom_createLinearRing_r(geos.handle, $0)
            }
        }
        guard let outline = made.first, !made.contains(nil) else {
            for case let ring? in made { GEOSGeom_destroy_r(geos.handle, ring) }
            return nil
        }
        var holes = Array(made.dropFirst())
        let count = UInt32(holes.count)
        self.init(owning: GEOSGeom_createPolygon_r(geos.handle, outline, &holes, count), in: geos)
    }

    deinit {
        if let preparation { GEOSPreparedGeom_destroy_r(geos.handle, preparation) }
        GEOSGeom_destroy_r(geos.handle, pointer)
    }

    /// Why it is not valid, and where, as in `Self-intersection[4.5 52.5]`.
    var fault: String? {
        guard GEOSisValid_r(geos.handle, pointer) != 1 else { return nil }
        guard let reason = GEOSisValidReason_r(geos.handle, pointer) else { return "Unknown fault" }
        defer { GEOSFree_r(geos.handle, reason) }
        return String(cString: reason)
    }

    /// Its edge counts.
    func covers(_ point: Coordinate) -> Bool { intersects(Geometry(point: point, in: geos)) }

    func intersects(ring: [Coordinate]) -> Bool { intersects(Geometry(rings: [ring], in: geos)) }

    private func intersects(_ other: Geometry?) -> Bool {
        preparation = preparation ?? GEOSPrepare_r(geos.handle, pointer)
        guard let preparation, let other else { return false }
        return withExtendedLifetime(other) { GEOSPreparedIntersects_r(geos.handle, preparation, other.pointer) == 1 }
    }
}

/// An STRtree: finds the boxes that hold a point, among any number.
final class BoxTree {
    private let geos = GEOS()
    private let tree: OpaquePointer?

    init(_ boxes: [Box]) {
        tree = GEOSSTRtree_create_r(geos.handle, 10)
        for (index, box) in boxes.enumerated() {
            guard let rectangle = Geometry(box: box, in: geos) else { continue }
            // The tree copies the box. An item is a pointer that it never follows, so a number can stand for one.
            withExtendedLifetime(rectangle) {
                GEOSSTRtree_insert_r(
                    geos.handle, tree, rectangle.pointer, UnsafeMutableRawPointer(bitPattern: index + 1))
            }
        }
    }

    deinit { GEOSSTRtree_destroy_r(geos.handle, tree) }

    func indices(at point: Coordinate) -> [Int] {
        guard let probe = Geometry(point: point, in: geos) else { return [] }
        let note: GEOSQueryCallback = { item, found in
            found?.assumingMemoryBound(to: [Int].self).pointee.append(Int(bitPattern: item) - 1)
        }
        var found: [Int] = []
        withUnsafeMutablePointer(to: &found) { found in
            withExtendedLifetime(probe) { GEOSSTRtree_query_r(geos.handle, tree, probe.pointer, note, found) }
        }
        return found
    }
}
