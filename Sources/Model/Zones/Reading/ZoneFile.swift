import Config
import Crypto
import Glibc
import JSON
import Text

/// A GeoJSON file's zones: one for each name among its features.
package final class ZoneFile {
    private struct Remembered { weak var file: ZoneFile? }

    /// Those that a configuration in force still holds. One thread reads bridge.yml.
    nonisolated(unsafe) private static var remembered: [[String]: Remembered] = [:]
    private static let mostBytes = 32 << 20
    /// Longitude and latitude on WGS 84, or on ETRS89, NAD83, GDA94 or GDA2020, which are within two metres of it.
    private static let geographicCodes: Set = ["crs84", "crs84h", "84", "4326", "4979", "4258", "4269", "4283", "7844"]

    private(set) var zones: [Zone] = []
    /// Why the file is of no use. Each cause continues a sentence that ends with the file's path.
    private(set) var faults: [ZoneFault] = []
    /// A sentence for each feature that has been repaired or left out.
    private(set) var notes: [String] = []
    private var digest = Bytes()

    /// A feature is called by its `nameProperty`, else its name, else its id, else after the `label`.
    package init(_ bytes: Bytes, label: String, nameProperty: String? = nil) {
        do { try read(bytes, label: label, nameProperty: nameProperty) } catch { faults = [error] }
    }

    /// To parse a large file takes seconds, so a reload does that only if its bytes have changed.
    static func at(_ path: String, label: String, nameProperty: String?) -> ZoneFile {
        do {
            let bytes = try contents(at: path)
            let key = [path, label, nameProperty ?? ""]
            let digest = Digest.sha1(bytes)
            if let known = remembered[key]?.file, known.digest == digest { return known }
            let file = ZoneFile(bytes, label: label, nameProperty: nameProperty)
            file.digest = digest
            remembered = remembered.filter { $0.value.file != nil }
            remembered[key] = Remembered(file: file)
            return file
        } catch {
            return ZoneFile(fault: error)
        }
    }

    private init(fault: ZoneFault) { faults = [fault] }

    /// As the console is given them. Nil if the file has a fault.
    package var geoJSON: Bytes? { faults.isEmpty ? Zone.featureCollection(of: zones) : nil }

    private func read(_ bytes: Bytes, label: String, nameProperty: String?) throws(ZoneFault) {
        let document = try Self.document(in: bytes)
        try Self.checkIsGeographic(document["crs"])
        let features = try Self.features(of: document)
        if let nameProperty { try Self.check(that: features, have: nameProperty) }
        let geos = GEOS()
        var drawn: [(number: Int, name: String?, shapes: [Shape])] = []
        var broken: [ZoneFault] = []
        for (number, feature) in zip(1..., features) {
            let name = Self.name(of: feature, by: nameProperty)
            let subject = "feature \(number)" + (name.map { " ('\($0.excerpt)')" } ?? "")
            do {
                let shapes = try shapes(of: feature, called: subject, geos: geos)
                try Self.check(name: name)
                if !shapes.isEmpty { drawn.append((number, name, shapes)) }
            } catch {
                broken.append(ZoneFault("whose \(subject) \(error.cause)", error.remedy))
                notes.append("\(subject) is left out, because it \(error.cause). \(error.remedy)")
            }
        }
        // If none is of any use, the fault is the file's, as when its axes are swapped.
        if drawn.isEmpty { faults = broken }
        var places: [ExactText: Int] = [:]
        for (number, name, shapes) in drawn {
            let name = ExactText(name ?? (drawn.count == 1 ? label : "\(label)-\(number)"))
            let place = places[name] ?? zones.count
            if place == zones.count { zones.append(Zone(name: name, shapes: [])) }
            places[name] = place
            zones[place].shapes += shapes
        }
    }

    private func shapes(of feature: JSONValue, called subject: String, geos: GEOS) throws(ZoneFault) -> [Shape] {
        let isFeature = feature["type"]?.string?.asciiLowercased == "feature"
        let geometry = feature["geometry"] ?? (isFeature ? .null : feature)
        let radius = Self.properties("radius", of: feature).first ?? geometry["radius"]
        let reader = try ShapeReader(geometry, radius: radius, geos: geos, mayRepair: true)
        if reader.shapes.isEmpty {
            notes.append(
                "\(subject) is left out, because it has no area. A point needs a radius, and a line must be closed.")
        } else if let reason = reader.repairs.first {
            notes.append("\(subject) was repaired: \(reason)")
        }
        return reader.shapes
    }

    private static func check(name: String?) throws(ZoneFault) {
        if name.map(Zone.isName) == false { throw ZoneFault("has too long a name", "Shorten it: \(Zone.nameRule).") }
    }

    private static func check(that features: [JSONValue], have property: String) throws(ZoneFault) {
        guard let first = features.first, features.allSatisfy({ properties(property, of: $0).isEmpty }) else { return }
        let keys = first["properties"]?.object?.fields.map(\.key.excerpt) ?? []
        throw ZoneFault(
            "in which no feature has the property '\(property.excerpt)'",
            keys.isEmpty ? "Leave 'name' out." : Spelling.advice(for: property, among: keys, called: "properties"))
    }

    /// In any case of letters, and the exact spelling first.
    private static func properties(_ key: String, of feature: JSONValue) -> [JSONValue] {
        let fields = feature["properties"]?.object?.fields ?? []
        return (fields.filter { $0.key == key } + fields.filter { $0.key.asciiLowercased == key.asciiLowercased }).map(
            \.value)
    }

    private static func name(of feature: JSONValue, by property: String?) -> String? {
        let named = (property.map { properties($0, of: feature) } ?? []) + properties("name", of: feature)
        let candidates = named + [feature["id"] ?? .null] + properties("id", of: feature)
        return candidates.compactMap { $0.identifier?.trimmed }.first { !$0.isEmpty }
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
