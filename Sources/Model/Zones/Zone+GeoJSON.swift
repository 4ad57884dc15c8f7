import JSON
import Signals
import Text

/// Shapes are written as text, since a tree of JSON values would take ten times the memory.
extension Zone {
    /// A FeatureCollection, in which each has a `name`, and a circle is a Point with a `radius`. It holds as many as a
    /// browser can draw, and says `isPartial` if there are more.
    package static func featureCollection(of zones: some Sequence<Zone>) -> Bytes {
        var pointsLeft = 50_000
        var features: [String] = []
        var isPartial = false
        for zone in zones {
            pointsLeft -= zone.pointCount
            isPartial = pointsLeft < 0 || features.count >= 2000
            if isPartial { break }
            features += zone.features
        }
        let mark = isPartial ? #""isPartial":true,"# : ""
        return Bytes(#"{"type":"FeatureCollection",\#(mark)"features":\#(features.list)}"#)
    }

    /// Its name and shape as a backend would give them, and then `more`.
    package func entry(adding more: JSONObject = [:]) -> Bytes {
        var fields: JSONObject = ["zone": name.text]
        if polygons == nil, case .circle(let centre, let radius) = shapes.first {
            fields = ["zone": name.text, "lat": centre.lat, "lon": centre.lon, "radius": radius]
        }
        let object = JSONObject(fields: fields.fields + more.fields).encoded()
        return polygons.map { object.dropLast() + Bytes(#","geometry":\#($0)}"#) } ?? object
    }

    private var pointCount: Int {
        shapes.reduce(0) { count, shape in
            guard case .polygon(let rings, _) = shape else { return count + 1 }
            return rings.reduce(count) { $0 + $1.count }
        }
    }

    /// As one geometry. Nil if it has only circles.
    private var polygons: String? {
        let parts = shapes.compactMap { shape -> String? in
            guard case .polygon(let rings, _) = shape else { return nil }
            return rings.map { $0.map(\.description).list }.list
        }
        guard parts.count > 1 else { return parts.first.map { #"{"type":"Polygon","coordinates":\#($0)}"# } }
        return #"{"type":"MultiPolygon","coordinates":\#(parts.list)}"#
    }

    private var features: [String] {
        func feature(_ geometry: String, radius: Double? = nil) -> String {
            let properties: JSONObject = ["name": name.text, "radius": radius]
            return #"{"type":"Feature","properties":\#(properties.text),"geometry":\#(geometry)}"#
        }
        let circles = shapes.compactMap { shape -> String? in
            guard case .circle(let centre, let radius) = shape else { return nil }
            return feature(#"{"type":"Point","coordinates":\#(centre)}"#, radius: radius)
        }
        return (polygons.map { [feature($0)] } ?? []) + circles
    }
}

extension [String] {
    fileprivate var list: String { "[" + joined(separator: ",") + "]" }
}
