import Config
import Text

/// The zones that bridge.yml gives one room. A reload makes new ones.
package final class FixedZones {
    package private(set) var all: [Zone] = []
    package let map = ZoneMap()
    private(set) var namesByLabel: [String: [String]] = [:]
    private var files: [(path: String, file: ZoneFile)] = []

    /// From a room's entry. Nil if it has no `zones`.
    init?(_ room: Section) {

        var owners: [ExactText: String] = [:]
        room.live.group("zones") { section in

            section.live.eachSection { label, entry in
                let found = Zone.read(entry, label: label, among: section, files: &files)
                if let taken = found.first(where: { owners[$0.name] != nil })?.name {
                    section.complain(
                        about: label, "has a zone '\(taken.text.excerpt)', and so has '\(owners[taken] ?? "")'",
                        "Give each its own name. A feature's is its property 'name', or else its id.")
                }
                for zone in found { owners[zone.name] = label }
                namesByLabel[label] = found.map(\.name.text)
                all += found
            }
        }
        guard room.has("zones") else { return nil }
        all.forEach(map.insert)
    }

    var notes: [String] { files.flatMap { path, file in file.notes.map { "\(path): \($0)" } } }

    var summary: String {
        guard !all.isEmpty else { return "only the zones that are made at run time" }
        func span(_ low: Double, _ high: Double, within limit: Double) -> String {
            [max(low, -limit), min(high, limit)].map { String(($0 * 100).rounded() / 100) }.joined(separator: " to ")
        }
        let bounds = all.lazy.flatMap(\.shapes).flatMap(\.boxes).reduce(Box.empty) { $0.union($1) }
        return "\(all.count) \(all.count == 1 ? "zone" : "zones"), at latitude "
            + "\(span(bounds.south, bounds.north, within: 90)) and longitude \(span(bounds.west, bounds.east, within: 180))"
    }
}
