import JSON
import Signals
import Text

extension Position {
    /// As `lat,long`.
    package var text: String { lat.digits + "," + lon.digits }

    /// Two coordinates, each a number or text, checked for range.
    init(checkingLat lat: JSONValue?, lon: JSONValue?) throws(Refusal) {
        guard lat != nil || lon != nil else { throw Refusal("no coordinates") }
        self.init(lat: try Self.coordinate(lat, called: "latitude"), lon: try Self.coordinate(lon, called: "longitude"))
        let north = abs(self.lat.value)
        let east = abs(self.lon.value)
        guard north <= 90 else {
            throw Refusal("latitude is out of range" + (north <= 180 && east <= 90 ? "; the two may be swapped" : ""))
        }
        guard east <= 180 else { throw Refusal("longitude is out of range") }
    }

    /// Reads `lat,long`. A semicolon or space may separate the two instead, and then a comma is a decimal point.
    init(text: String) throws(Refusal) {
        var parts = text.fields(separatedBy: ";")
        if parts.count == 1 { parts = text.fields(separatedBy: ",") }
        let commaFields = parts.count
        if parts.count != 2 {
            let words = text.utf8.split(whereSeparator: \.isSpace).map { String(decoding: $0, as: UTF8.self) }
            parts = words.filter { $0 != "," }
            if let lat = parts.first?.removing(suffix: ",") { parts[0] = lat }
        }
        guard parts.count == 2 else {
            let hasDecimalCommas = commaFields > 2 && !text.utf8.contains { $0 == "." || $0 == ";" }
            throw hasDecimalCommas
                ? Refusal("decimal commas cannot be told from the separator; write 52.37,4.89 or 52,37;4,89")
                : Refusal("'\(text.excerpt)' is not a position such as 52.3731,4.8922")
        }
        try self.init(checkingLat: .string(parts[0]), lon: .string(parts[1]))
    }

    /// Reads a GeoJSON Point, which puts longitude first.
    init(geometry: JSONObject) throws(Refusal) {
        guard geometry.value(ignoringCase: "type")?.string?.lowercased() == "point" else {
            throw Refusal("of GeoJSON, only a Point or a Feature that holds one is a position")
        }
        guard let numbers = geometry.value(ignoringCase: "coordinates")?.array, numbers.count >= 2 else {
            throw Refusal("no coordinates; a GeoJSON Point has [longitude, latitude]")
        }
        try self.init(checkingLat: numbers[1], lon: numbers[0])
        altitude = numbers.dropFirst(2).first?.measure()
    }

    private static func coordinate(_ value: JSONValue?, called name: String) throws(Refusal) -> JSONNumber {
        guard let value else { throw Refusal("\(name) is missing") }
        guard let number = value.degrees else {
            throw Refusal("\(name) is not a number: \(value.text.excerpt)")
        }
        return number
    }
}
