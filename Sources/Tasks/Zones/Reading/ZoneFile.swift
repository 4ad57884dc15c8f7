import Glibc
import JSON
import Text

/// A GeoJSON file's zones: one for each name among its polygon features.
package struct ZoneFile {
    private static let mostBytes = 32 << 20
    /// Longitude and latitude on WGS 84, or on ETRS89, NAD83, GDA94 or GDA2020, which are within two metres of it.
    private static let geographicCodes: Set = ["crs84", "crs84h", "84", "4326", "4979", "4258", "4269", "4283", "7844"]

    private(set) var zones: [Zone] = []
    /// Each cause continues a sentence that ends with the file's path.
    private(set) var faults: [ZoneFault] = []

    /// Features with neither a name nor an id are called after the `label`.
    package init(_ bytes: Bytes, label: String) {
        do { try read(bytes, label: label) } catch { faults = [error] }
    }

    init(path: String, label: String) {
        do { try read(Self.contents(at: path), label: label) } catch { faults = [error] }
    }

    /// As the console is given them. Nil if the file has a fault.
    package var geoJSON: Bytes? { faults.isEmpty ? ZoneMap(zones).geoJSON : nil }

    private mutating func read(_ bytes: Bytes, label: String) throws(ZoneFault) {
        let document = try Self.document(in: bytes)
        try Self.checkIsGeographic(document["crs"])
        let features = try Self.features(of: document)
        let geos = GEOS()
        var drawn: [(number: Int, name: String?, shapes: [Shape])] = []
        for (number, feature) in zip(1..., features) {
            let name = Self.name(of: feature)
            do throws(ZoneFault) {
                let isFeature = feature["type"]?.string?.asciiLowercased == "feature"
                let geometry = feature["geometry"] ?? (isFeature ? .null : feature)
                let shapes = try Shape.polygons(in: geometry, geos: geos)
                guard !shapes.isEmpty else { continue }
                guard name.map(Zone.isName) != false else {
                    throw ZoneFault("has too long a name", "Shorten it: \(Zone.nameRule).")
                }
                drawn.append((number, name, shapes))
            } catch {
                let called = name.map { " ('\($0.excerpt)')" } ?? ""
                faults.append(ZoneFault("whose feature \(number)\(called) \(error.cause)", error.remedy))
            }
        }
        var places: [ExactText: Int] = [:]
        for (number, name, shapes) in drawn {
            let name = ExactText(name ?? (drawn.count == 1 ? label : "\(label)-\(number)"))
            let place = places[name] ?? zones.count
            if place == zones.count { zones.append(Zone(name: name, shapes: [])) }
            places[name] = place
            zones[place].shapes += shapes
        }
        guard drawn.isEmpty, faults.isEmpty else { return }
        throw ZoneFault("which has no polygon", "Draw each zone as a polygon: points and lines are left out.")
    }

    private static func name(of feature: JSONValue) -> String? {
        let fields = feature["properties"]?.object?.fields ?? []
        func properties(_ key: String) -> [JSONValue?] {
            [feature["properties"]?[key]] + fields.filter { $0.key.asciiLowercased == key }.map(\.value)
        }
        let candidates = properties("name") + [feature["id"]] + properties("id")
        return candidates.compactMap { $0?.identifier?.trimmed }.first { !$0.isEmpty }
    }

    private static func features(of document: JSONValue) throws(ZoneFault) -> [JSONValue] {
        if let features = document["features"]?.array ?? document.array { return features }
        guard ["geometry", "coordinates", "geometries"].contains(where: { document[$0] != nil }) else {
            throw ZoneFault("which is JSON, but no FeatureCollection, Feature or geometry", ZoneFault.exportAdvice)
        }
        return [document]
    }

    /// RFC 7946 dropped `crs`, but QGIS still writes it, as in `urn:ogc:def:crs:EPSG::3857`.
    private static func checkIsGeographic(_ crs: JSONValue?) throws(ZoneFault) {
        let properties = crs?["properties"]
        guard let name = (properties?["name"] ?? properties?["code"] ?? crs)?.identifier else { return }
        let code = name.replacingBytes(of: "/", with: ":").fields(separatedBy: ":").last ?? name
        guard !geographicCodes.contains(code.trimmed.asciiLowercased) else { return }
        throw ZoneFault("whose CRS, \(name.excerpt), is projected or not WGS 84", ZoneFault.exportAdvice)
    }

    private static func document(in bytes: Bytes) throws(ZoneFault) -> JSONValue {
        guard !bytes.contains(0), bytes.text != nil else {
            throw ZoneFault("which is not UTF-8 text", "Save it as GeoJSON, in UTF-8.")
        }
        let text = bytes.withoutByteOrderMark
        guard !text.allSatisfy(\.isSpace) else { throw ZoneFault("which is empty", ZoneFault.exportAdvice) }
        do {
            // Python, and GDAL if asked, write NaN for a property that has no value.
            return try JSONValue(parsing: text, allowsNonFinite: true)
        } catch {
            guard case .malformed(let expected, let offset) = error else {
                throw ZoneFault("whose \(error)", ZoneFault.exportAdvice)
            }
            let line = text.prefix(offset).count { $0 == "\n" } + 1
            throw ZoneFault("which is not JSON: expected \(expected) on its line \(line)", ZoneFault.exportAdvice)
        }
    }

    private static func contents(at path: String) throws(ZoneFault) -> Bytes {
        func unreadable() -> ZoneFault {
            ZoneFault("which cannot be read: \(String(cString: strerror(errno)))", "Give the path of a GeoJSON file.")
        }
        guard let file = fopen(path, "re") else { throw unreadable() }
        defer { fclose(file) }
        let bytes = Bytes(unsafeUninitializedCapacity: mostBytes + 1) { buffer, count in
            count = buffer.baseAddress.map { Int(fread($0, 1, mostBytes + 1, file)) } ?? 0
        }
        guard ferror(file) == 0 else { throw unreadable() }
        guard bytes.count <= mostBytes else {
            throw ZoneFault("which is larger than \(mostBytes >> 20) MiB", "Simplify its shapes, or split it.")
        }
        return bytes
    }
}
