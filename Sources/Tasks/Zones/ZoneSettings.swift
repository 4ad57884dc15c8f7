import Config
import Signals
import Text

/// Every room's `zones`.
package struct ZoneSettings {
    /// A named room without zones holds nil, which still wins over the template.
    private var named: [RoomName: ZoneMap?] = [:]
    private var template: ZoneMap?
    private(set) var isEmpty = true

    package init() {}

    /// Reads a room's entry, or with no `room` the template's. Says whether it has zones.
    package mutating func read(_ entry: Section, of room: RoomName?) -> Bool {
        let map = ZoneMap.read(from: entry)
        if let room { named[room] = .some(map) } else { template = map }
        isEmpty = isEmpty && map == nil
        return map != nil
    }

    /// A FeatureCollection, in which each has a `name`, and a circle is a Point with a `radius`. Empty without zones.
    /// Of very many it holds the first, and says `isPartial`.
    package func geoJSON(of room: RoomName) -> Bytes { self[room]?.geoJSON ?? [] }

    /// A line for each room with zones. Only a person can tell whether most axes are swapped, so it says where they are.
    package var summaries: [String] {
        let rooms = named.keys.sorted().map { ("room \($0)", self[$0]) } + [("each room that is not named", template)]
        return rooms.compactMap { room, map in map.map { "\(room) has \($0.summary)" } }
    }

    /// Those that have zones. Nil stands for every room that is not named.
    package var rooms: [RoomName?] { named.filter { $0.value != nil }.map(\.key) + (template == nil ? [] : [nil]) }

    /// With no `room`, those of every room.
    package func names(in room: RoomName?) -> [String] {
        let maps = room.map { [self[$0]] } ?? Array(named.values) + [template]
        return maps.flatMap { $0?.zones.map(\.name.text) ?? [] }
    }

    package func names(at position: Position, in room: RoomName) -> [String] {
        self[room]?.names(at: Coordinate(position)).sorted().map(\.text) ?? []
    }

    subscript(room: RoomName) -> ZoneMap? { isEmpty ? nil : named[room] ?? template }
}

extension ZoneMap {
    fileprivate var summary: String {
        func span(_ low: Double, _ high: Double, within limit: Double) -> String {
            [max(low, -limit), min(high, limit)].map { String(($0 * 100).rounded() / 100) }.joined(separator: " to ")
        }
        return "\(zones.count) \(zones.count == 1 ? "zone" : "zones"), at latitude "
            + "\(span(bounds.south, bounds.north, within: 90)) and longitude \(span(bounds.west, bounds.east, within: 180))"
    }
}
