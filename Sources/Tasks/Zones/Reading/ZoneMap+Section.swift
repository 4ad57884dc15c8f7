import Config
import Text
import Time

extension ZoneMap {
    /// From a room's entry. Nil if it has no zones.
    static func read(from room: Section) -> ZoneMap? {
        var zones: [Zone] = []
        var owners: [ExactText: String] = [:]
        room.live.group("zones") { all in
            all.live.eachSection { label, entry in
                let found = Zone.read(entry, label: label, among: all)
                if let taken = found.first(where: { owners[$0.name] != nil })?.name {
                    all.complain(
                        about: label, "has a zone '\(taken.text.excerpt)', and so has '\(owners[taken] ?? "")'",
                        "Give each its own name. A feature's is its property 'name', or else its id.")
                }
                for zone in found { owners[zone.name] = label }
                zones += found
            }
        }
        return zones.isEmpty ? nil : ZoneMap(zones)
    }
}

extension Zone {
    private static let circleKeys = ["lat", "lon", "radius"]
    private static let mostFaultsNamed = 10

    fileprivate static func read(_ entry: Section, label: String, among all: Section) -> [Zone] {
        let circle = circle(in: entry)
        let path = entry.live.value("file", .file)
        let margin = entry.live.value("margin", .metres(0...100_000))
        let dwell = entry.live.value("dwell", .duration(0...86_400))
        let given = circleKeys.filter(entry.has)
        var zones: [Zone] = []
        if !isName(label) {
            all.complain(about: label, "is no name for a zone", "Change it: \(nameRule).")
        } else if entry.has("file"), let key = given.first {
            entry.complain(about: key, "is for a circle, and this zone has a file", "Make them two zones.")
        } else if let path {
            zones = read(path: path, label: label, of: entry)
        } else if let circle {
            zones = [Zone(name: ExactText(label), shapes: [circle])]
        } else if !entry.hasProblems {
            let missing = circleKeys.first { !given.contains($0) } ?? "lat"
            entry.complain(about: missing, "is missing", "Give a circle's lat, lon and radius, or a GeoJSON file.")
        }
        for index in zones.indices {
            zones[index].margin = margin ?? zones[index].margin
            zones[index].dwell = dwell ?? zones[index].dwell
        }
        return zones
    }

    private static func circle(in entry: Section) -> Shape? {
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

    private static func read(path: String, label: String, of entry: Section) -> [Zone] {
        let file = ZoneFile(path: path, label: label)
        for fault in file.faults.prefix(mostFaultsNamed) {
            entry.complain(about: "file", "names \(path), \(fault.cause)", fault.remedy)
        }
        if case let more = file.faults.count - mostFaultsNamed, more > 0 {
            entry.complain(about: "file", "names \(path), which has \(more) more such features", "Mend these first.")
        }
        return file.zones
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
