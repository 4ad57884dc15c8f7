import JSON
import Signals
import Text
import Time

enum GeoJSON {
    static let format = Format(
        "geojson", read: read, write: { signal, _ in encode(signal) },
        habits: FleetHabits(
            holdsState: { _ in true }, records: { $0["features"]?.array ?? $0.batch },
            speaker: { try? $0.user(or: $0["id"]) }))

    private static let otherShapes = [
        "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon", "GeometryCollection",
    ]

    private static func read(_ payload: ForeignPayload) throws(Refusal) -> [Reading] {
        if payload.word == "" { return [payload.signal(.location(nil), by: try payload.user())] }
        try payload.requireObject()
        if payload.value["geometry"] == .null { return [.noFix] }
        guard let type = (payload["geometry"] ?? payload.value)["type"]?.string else {
            throw Refusal("GeoJSON has a type")
        }
        guard !otherShapes.contains(type) else { return [.skipped("a \(type) is no position")] }
        var signal = try SignalPayload.read(payload.value, as: .location, user: payload.context.user)
        // The reader keeps a feature's id among the other fields, and here it is the user.
        signal.data?["id"] = nil
        if signal.data?.isEmpty == true { signal.data = nil }
        signal.time = signal.time ?? signal.data?["timestamp"].flatMap { Timestamp($0) }
        signal.via = signal.via ?? payload.format.rawValue
        return [.signal(signal)]
    }

    private static func encode(_ signal: Signal) -> Bytes? {
        guard let position = signal.position else { return nil }
        let point: JSONObject = [
            "type": "Point", "coordinates": [position.lon, position.lat, position.altitude].compactMap { $0 },
        ]
        let properties: JSONObject = [
            "name": signal.name, "accuracy": position.accuracy, "speed": position.speed, "heading": position.heading,
            "time": signal.time, "data": signal.data,
        ]
        return (["type": "Feature", "id": signal.user, "geometry": point, "properties": properties] as JSONObject)
            .encoded()
    }
}
