import Config
import Signals
import Text

/// Every room's `zones`.
package struct ZoneSettings {
    /// A named room without `zones` holds nil, which still wins over the template.
    private var named: [RoomName: FixedZones?] = [:]
    private var template: FixedZones?
    package private(set) var isEmpty = true

    package init() {}

    /// Reads a room's entry, or with no `room` the template's. Says whether it has `zones`, even with none in it.
    package mutating func read(_ entry: Section, of room: RoomName?) -> Bool {
        let zones = FixedZones(entry)
        if let room { named[room] = .some(zones) } else { template = zones }
        isEmpty = isEmpty && zones == nil
        return zones != nil
    }

    package subscript(room: RoomName) -> FixedZones? { isEmpty ? nil : named[room] ?? template }

    /// A line for each room with zones. Only a person can tell whether most axes are swapped, so it says where they are.
    package var summaries: [String] {
        let rooms = named.keys.sorted().map { ("room \($0)", self[$0]) } + [("each room that is not named", template)]
        return rooms.compactMap { room, zones in zones.map { "\(room) has \($0.summary)" } }
    }

    /// What has been repaired or left out of the files.
    package var notes: [String] { entries(of: nil).flatMap(\.notes) }

    /// Those that have zones. Nil stands for every room that is not named.
    package var rooms: [RoomName?] { named.filter { $0.value != nil }.map(\.key) + (template == nil ? [] : [nil]) }

    /// The names under each key of `zones`, or nil if there is no `zones`. With no `room`, those of every room.
    package func names(in room: RoomName?) -> [String: [String]]? {
        let all = entries(of: room).map(\.namesByLabel)
        return all.isEmpty ? nil : all.reduce([:]) { $0.merging($1, uniquingKeysWith: +) }
    }

    private func entries(of room: RoomName?) -> [FixedZones] {
        (room.map { [self[$0]] } ?? named.keys.sorted().map { self[$0] } + [template]).compactMap(\.self)
    }
}
