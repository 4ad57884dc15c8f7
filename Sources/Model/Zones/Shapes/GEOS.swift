import CGEOS
import Signals

/// A context of the GEOS library. To GEOS the earth is flat, with longitude for x and latitude for y.
final class GEOS {
    fileprivate let handle = GEOS_init_r()

    deinit { GEOS_finish_r(handle) }
}

final class Geometry {
    private let geos: GEOS
    private let pointer: OpaquePointer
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

    /// The rings of each valid polygon that it comes to, once it is cut wherever it touches or crosses itself.
    var repaired: [[[Coordinate]]] {
        let handle = geos.handle
        let options = GEOSMakeValidParams_create_r(handle)
        defer { GEOSMakeValidParams_destroy_r(handle, options) }
        GEOSMakeValidParams_setMethod_r(handle, options, GEOS_MAKE_VALID_STRUCTURE)
        GEOSMakeValidParams_setKeepCollapsed_r(handle, options, 0)
        guard let valid = GEOSMakeValidWithParams_r(handle, pointer, options) else { return [] }
        defer { GEOSGeom_destroy_r(handle, valid) }
        return (0..<max(GEOSGetNumGeometries_r(handle, valid), 0)).compactMap { index in
            let part = GEOSGetGeometryN_r(handle, valid, index)
            guard GEOSGeomTypeId_r(handle, part) == GEOS_POLYGON.rawValue, GEOSisEmpty_r(handle, part) == 0 else {
                return nil
            }
            let holes = (0..<GEOSGetNumInteriorRings_r(handle, part)).map { GEOSGetInteriorRingN_r(handle, part, $0) }
            return ([GEOSGetExteriorRing_r(handle, part)] + holes).map(points)
        }
    }

    /// Its edge counts.
    func covers(_ point: Coordinate) -> Bool { holds(GEOSPreparedIntersects_r, Geometry(point: point, in: geos)) }

    func covers(ring: [Coordinate]) -> Bool { holds(GEOSPreparedCovers_r, Geometry(rings: [ring], in: geos)) }

    func intersects(ring: [Coordinate]) -> Bool { holds(GEOSPreparedIntersects_r, Geometry(rings: [ring], in: geos)) }

    private func holds(_ relation: (GEOSContextHandle_t?, OpaquePointer?, OpaquePointer?) -> CChar, _ other: Geometry?)
        -> Bool
    {
        preparation = preparation ?? GEOSPrepare_r(geos.handle, pointer)
        guard let preparation, let other else { return false }
        return withExtendedLifetime(other) { relation(geos.handle, preparation, other.pointer) == 1 }
    }

    private func points(of ring: OpaquePointer?) -> [Coordinate] {
        let sequence = GEOSGeom_getCoordSeq_r(geos.handle, ring)
        var count: UInt32 = 0
        GEOSCoordSeq_getSize_r(geos.handle, sequence, &count)
        return (0..<count).map { index in
            var (lon, lat) = (0.0, 0.0)
            GEOSCoordSeq_getXY_r(geos.handle, sequence, index, &lon, &lat)
            return Coordinate(lon: lon, lat: lat)
        }
    }
}
