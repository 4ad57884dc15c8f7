import JSON
import Signals
import Text

/// A journey in the form that was asked for. It is written a point at a time, since it may have very many.
package struct TrackDocument {
    package private(set) var bytes: Bytes
    private let journey: Journey
    private var unwritten: ArraySlice<Int>
    private let line: (TrackPoint, _ isSpike: Bool) -> String
    private let separator: String
    private let ending: String

    package init(_ journey: Journey, for query: TrackQuery) {
        self.journey = journey
        let all = Array(journey.points.indices)
        let sound = all.filter { !journey.spikes.contains($0) }
        let user = query.key.user.text
        let distance = Int(journey.distance.rounded())
        switch query.format {
        case .json:
            let rest = all.drop { index in query.after.map { journey.points[index].timestamp <= $0 } == true }
            // Fixes of one moment stay on one page, since the next begins after it.
            let end = rest.prefix(query.limit).last.map { journey.points[$0].time } ?? 0
            unwritten = rest.prefix { journey.points[$0].time <= end }
            let next = unwritten.count < rest.count ? query.next(after: .init(milliseconds: end)) : nil
            let summary: JSONObject = ["distance": distance, "stops": journey.stops.map(\.fields), "next": next]
            (bytes, separator, ending) = (Bytes(#"{"points":["#), ",", "]," + summary.text.dropFirst())
            line = { $0.json(isSpike: $1) }
        case .gpx:
            let stops = journey.stops.map {
                #"<wpt \#($0.place.attributes)><time>\#($0.from)</time><name>Stop of \#($0.seconds / 60) min</name></wpt>\#n"#
            }
            let root = #"<gpx version="1.1" creator="Gangway" xmlns="http://www.topografix.com/GPX/1/1">"#
            bytes = Bytes(
                #"<?xml version="1.0" encoding="UTF-8"?>\#n\#(root)\#n\#(stops.joined())<trk><name>\#(user.asXML)</name><trkseg>\#n"#
            )
            (unwritten, separator, ending) = (sound[...], "\n", "\n</trkseg></trk></gpx>\n")
            line = { point, _ in
                let height = point.altitude.map { "<ele>\(decimal($0, places: 2))</ele>" } ?? ""
                return "<trkpt \(point.coordinate.attributes)>\(height)<time>\(point.timestamp)</time></trkpt>"
            }
        case .geojson:
            let stops = journey.stops.map {
                #"{"type":"Feature","properties":\#($0.fields.text),"geometry":{"type":"Point","coordinates":\#($0.place)}}"#
            }
            let properties: JSONObject = [
                "user": user, "distance": distance, "coordTimes": sound.map { journey.points[$0].timestamp },
            ]
            // A line needs two points.
            let type = sound.count > 1 ? "LineString" : "MultiPoint"
            bytes = Bytes(
                #"{"type":"FeatureCollection","features":[{"type":"Feature","properties":\#(properties.text),"#)
            bytes.append(#""geometry":{"type":"\#(type)","coordinates":["#)
            (unwritten, separator, ending) = (sound[...], ",", (["]}}"] + stops).joined(separator: ",") + "]}")
            line = { point, _ in "[\(decimal(point.lon, places: 7)),\(decimal(point.lat, places: 7))]" }
        case .csv:
            (bytes, separator, ending) = (Bytes("user,time,lat,lon,accuracy,altitude,speed,heading,spike\r\n"), "", "")
            unwritten = all[...]
            line = { [cell = user.asCell] point, isSpike in
                ([cell, point.timestamp.description] + point.measures.map { $0.value ?? "" } + ["\(isSpike)"]).joined(
                    separator: ",") + "\r\n"
            }
        }
    }

    /// False once it is complete.
    package mutating func writeNext() -> Bool {
        guard let index = unwritten.popFirst() else {
            bytes.append(ending)
            return false
        }
        bytes.append(line(journey.points[index], journey.spikes.contains(index)))
        if !unwritten.isEmpty { bytes.append(separator) }
        return true
    }
}

extension TrackPoint {
    package func json(isSpike: Bool = false) -> String {
        let known = measures.compactMap { name, value in value.map { #","\#(name)":\#($0)"# } }
        return #"{"time":"\#(timestamp)"\#(known.joined())\#(isSpike ? #","spike":true"# : "")}"#
    }

    fileprivate var measures: [(name: String, value: String?)] {
        let optional = [("accuracy", accuracy), ("altitude", altitude), ("speed", speed), ("heading", heading)]
        return [("lat", decimal(lat, places: 7)), ("lon", decimal(lon, places: 7))]
            + optional.map { ($0, $1.map { decimal($0, places: 2) }) }
    }
}

/// With no exponent, which GPX does not allow, and no zeros at its end.
private func decimal(_ scaled: Int32, places: Int) -> String {
    let digits = String(scaled.magnitude)
    let padded = String(repeating: "0", count: max(places + 1 - digits.utf8.count, 0)) + digits
    var fraction = padded.suffix(places)
    while fraction.last == "0" { fraction.removeLast() }
    return (scaled < 0 ? "-" : "") + padded.dropLast(places) + (fraction.isEmpty ? "" : "." + fraction)
}

extension Journey.Stop {
    fileprivate var fields: JSONObject {
        ["from": from, "to": to, "seconds": seconds, "lat": place.lat, "lon": place.lon]
    }
}

extension Coordinate {
    fileprivate var attributes: String {
        #"lat="\#(decimal(Int32((lat * 1e7).rounded()), places: 7))" lon="\#(decimal(Int32((lon * 1e7).rounded()), places: 7))""#
    }
}

extension String {
    /// XML has no way to write most control characters.
    fileprivate var asXML: String {
        unicodeScalars.map { scalar in
            switch scalar.value {
            case 9, 10, 13, 0x26, 0x3C, 0x3E: "&#\(scalar.value);"
            case ..<0x20, 0xFFFE, 0xFFFF: "\u{FFFD}"
            default: String(scalar)
            }
        }.joined()
    }

    /// A spreadsheet runs a cell that begins as a formula does, unless an apostrophe comes first.
    fileprivate var asCell: String {
        let isFormula = utf8.first { !$0.isSpace }.map("=+-@".utf8.contains) == true
        return "\"" + (isFormula ? "'" : "") + replacingBytes(of: "\"", with: "\"\"") + "\""
    }
}
