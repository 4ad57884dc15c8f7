import Config
import Signals
import Text
import Time

extension Zone {
    static let circleKeys = ["lat", "lon", "radius"]
    private static let mostFaultsNamed = 10

    /// One entry of a room's `zones` in bridge.yml.
    static func read(_ entry: Section, label: String, among all: Section, files: inout [(path: String, file: ZoneFile)])
        -> [Zone]
    {
        let circle = circle(in: entry)
        let path = entry.live.value("file", .file)
        let nameProperty = entry.live.value("name", .text)
        let terms = Terms(entry)
        let given = circleKeys.filter(entry.has)
        var zones: [Zone] = []
        if !isName(label) {
            all.complain(about: label, "is no name for a zone", "Change it: \(nameRule).")
        } else if entry.has("file"), let key = given.first {
            entry.complain(about: key, "is for a circle, and this zone has a file", "Make them two zones.")
        } else if let path {
            let file = ZoneFile.at(path, label: label, nameProperty: nameProperty)
            complain(of: file.faults, in: path, to: entry)
            files.append((path, file))
            zones = file.zones
        } else if nameProperty != nil, !entry.has("file") {
            entry.complain(
                about: "name", "is for a file, where it picks the property that names each zone", "Leave it out.")
        } else if let circle {
            zones = [Zone(name: ExactText(label), shapes: [circle])]
        } else if !entry.hasProblems {
            let missing = circleKeys.first { !given.contains($0) } ?? "lat"
            entry.complain(about: missing, "is missing", "Give a circle's lat, lon and radius, or a GeoJSON file.")
        }
        return zones.map(terms.applied)
    }

    /// What any zone may have beside its shape.
    struct Terms {
        private let margin: Double?
        private let dwell: Seconds?

        init(_ entry: Section) {
            margin = entry.live.value("margin", .metres(0...100_000))
            dwell = entry.live.value("dwell", .duration(0...86_400))
        }

        func applied(to plain: Zone) -> Zone {
            var zone = plain
            zone.margin = margin ?? zone.margin
            zone.dwell = dwell ?? zone.dwell
            return zone
        }
    }

    static func circle(in entry: Section) -> Shape? {
        let lat = entry.live.value("lat", .degrees)
        let lon = entry.live.value("lon", .degrees)
        let radius = entry.live.value("radius", .metres(1...10_000_000))
        if let lat, abs(lat) > 90 {
            let looksSwapped = lon.map { abs($0) <= 90 } ?? false
            entry.complain(
                about: "lat", "is \(lat), and no latitude is beyond 90",
                looksSwapped ? "It looks swapped with lon." : "Give degrees from -90 to 90.")
            return nil
        }
        guard let lat, let lon, let radius else { return nil }
        return .circle(centre: Coordinate(lon: lon, lat: lat), radius: radius)
    }

    private static func complain(of faults: [ZoneFault], in path: String, to entry: Section) {
        for fault in faults.prefix(mostFaultsNamed) {
            entry.complain(about: "file", "names \(path), \(fault.cause)", fault.remedy)
        }
        if case let more = faults.count - mostFaultsNamed, more > 0 {
            entry.complain(about: "file", "names \(path), which has \(more) more such features", "Mend these first.")
        }
    }
}

extension ValueType<Double> {
    fileprivate static var degrees: Self {
        .scalar(.number, "degrees from -180 to 180, with a decimal point, such as 52.3731") {
            Double($0.trimmed).flatMap { abs($0) <= 180 ? $0 : nil }
        }
    }

    fileprivate static func metres(_ range: ClosedRange<Double>) -> Self {
        .scalar(.text, "metres from \(Int(range.lowerBound)) to \(Int(range.upperBound)), such as 80, 80m or 1.5km") {
            let text = $0.trimmed.asciiLowercased.replacingBytes(of: "_", with: "")
            let kilometres = text.removing(suffix: "km")
            let number = Double((kilometres ?? text.removing(suffix: "m") ?? text).trimmed)
            return number.map { kilometres == nil ? $0 : $0 * 1000 }.flatMap { range.contains($0) ? $0 : nil }
        }
    }
}
