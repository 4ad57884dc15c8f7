import JSON
import Signals
import Text
import Time

/// A position in the output of a LoRaWAN decoder, whose keys each maker chooses.
struct DecodedFix {
    /// In order of trust. Keys are compared without their case and punctuation.
    private static let coordinateKeys: [(lat: String, lon: String)] = ["", "gps", "gnss"].flatMap { prefix in
        [
            ("latitude", "longitude"), ("latitudedeg", "longitudedeg"), ("latdeg", "londeg"), ("lat", "longitude"),
            ("lat", "lon"), ("lat", "lng"), ("lat", "long"), ("latitude", "lon"), ("latitude", "lng"),
            ("latitude", "long"),
        ].map { (lat: prefix + $0.0, lon: prefix + $0.1) }
    }
    private static let timeKeys = ["fixtime", "fixtimestamp", "gpstime", "timestamp", "time", "ts", "tst", "datetime"]
    private static let validityKeys = ["fix", "gpsfix", "gnssfix", "valid", "gpsvalid", "fixvalid", "hasfix"]
    private static let satelliteKeys = ["sats", "satellites", "numsats", "numsatellites", "gpssats"]
    private static let depth = 4

    private let fields: [String: JSONValue]
    private let keys: (lat: String, lon: String)

    /// The first position in the output, or each dated one of a buffer.
    static func all(in value: JSONValue, depth: Int = depth) -> [DecodedFix] {
        guard depth > 0 else { return [] }
        if let items = value.array {
            if let fix = DecodedFix(measurements: items) { return [fix] }
            let fixes = items.flatMap { all(in: $0, depth: depth - 1) }
            // Without their times, nothing says which is the newest, or that they are the device's own.
            return fixes.count > 1 ? fixes.filter { $0.time != nil } : fixes
        }
        guard let object = value.object else { return [] }
        let fields = byPlainKey(object.fields)
        let own = DecodedFix(fields)
        // What stands beside a failed fix is the one before it.
        let inner = object.fields.filter { $0.key.lowercased() != "cached" }
        let buffer =
            inner.lazy.filter { $0.value.array != nil }.map { all(in: $0.value, depth: depth - 1) }
            .first { !$0.isEmpty } ?? []
        if let own { return buffer.filter { $0.time != nil } + [own] }
        if !saysFixFailed(fields) {
            for field in inner where field.value.object != nil {
                let found = all(in: field.value, depth: depth - 1)
                if !found.isEmpty { return buffer.filter { $0.time != nil } + found }
            }
        }
        return buffer
    }

    private init?(_ fields: [String: JSONValue]) {
        let present = Self.coordinateKeys.filter { fields[$0.lat] != nil && fields[$0.lon] != nil }
        let readable = present.first { fields[$0.lat]?.degrees != nil && fields[$0.lon]?.degrees != nil }
        guard let keys = readable ?? present.first else { return nil }
        self.fields = fields
        self.keys = keys
    }

    /// SenseCAP's decoders give each measure as an item with a `type`.
    private init?(measurements: [JSONValue]) {
        var fields: [JSONObject.Field] = []
        for item in measurements {
            guard let type = item["type"]?.string, let value = item["measurementValue"] else { continue }
            fields.append(JSONObject.Field(type, value))
            if let time = item["timestamp"] { fields.append(JSONObject.Field("timestamp", time)) }
        }
        self.init(Self.byPlainKey(fields))
    }

    var time: Timestamp? { Self.timeKeys.lazy.compactMap { fields[$0].flatMap { Timestamp($0) } }.first }

    /// Nil if the device has no fix.
    func position() throws(Refusal) -> Position? {
        let hasNoSatellites = Self.satelliteKeys.contains { fields[$0]?.measure()?.value == 0 }
        guard !Self.saysFixFailed(fields), !hasNoSatellites, fields[keys.lat] != .null || fields[keys.lon] != .null
        else { return nil }
        var position = try Position(checkingLat: fields[keys.lat], lon: fields[keys.lon])
        position.accuracy = measure("accuracy", unit: "m")
        position.altitude = measure("altitude", unit: "m")
        position.heading = measure("heading", unit: "°") ?? measure("headingdeg", unit: "°")
        position.speed =
            measure("speed", unit: "m/s")
            ?? (fields["speedkmph"] ?? fields["speedkmh"])?.measure(times: ForeignPayload.kilometrePerHour)
        return position
    }

    /// Some decoders write the unit after the number.
    private func measure(_ key: String, unit: String) -> JSONNumber? {
        fields[key]?.measure() ?? fields[key]?.string?.trimmed.removing(suffix: unit)?.json.measure()
    }

    private static func saysFixFailed(_ fields: [String: JSONValue]) -> Bool {
        fields["fixfailed"] == .bool(true)
            || validityKeys.contains { fields[$0] == .bool(false) || fields[$0]?.number?.value == 0 }
    }

    private static func byPlainKey(_ fields: [JSONObject.Field]) -> [String: JSONValue] {
        let pairs = fields.map { ($0.key.lowercased().filter { $0.isLetter || $0.isNumber }, $0.value) }
        return Dictionary(pairs) { first, later in first.degrees != nil && later.degrees == nil ? first : later }
    }
}
