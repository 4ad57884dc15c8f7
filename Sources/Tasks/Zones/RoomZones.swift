import Rooms
import Signals
import Zones

/// Each room's zones as the leader judges by them: those of bridge.yml, and those made at run time.
final class RoomZones {
    private unowned let hub: Hub
    private var settings: ZoneSettings
    private var made: [RoomName: ZoneMap] = [:]

    init(_ hub: Hub) {
        self.hub = hub
        settings = hub.rules.zones
        for key in hub.zones.walkKeys() { follow(key) }
    }

    var isEmpty: Bool { settings.isEmpty }

    /// Nil for a room without `zones`.
    subscript(room: RoomName) -> ZoneMap? {
        guard let fixed = settings[room] else { return nil }
        return made.isEmpty ? fixed.map : made[room] ?? fixed.map
    }

    func followRules() {
        settings = hub.rules.zones
        for (room, map) in made { map.base = settings[room]?.map }
    }

    /// Gives what the zone was and what it is, where there is such.
    @discardableResult func follow(_ key: ZoneRecord.Key) -> [Zone] {
        let map = made[key.room] ?? ZoneMap()
        map.base = settings[key.room]?.map
        let (former, present) = (map.remove(key.name), hub.zones[key]?.zone)
        present.map(map.insert)
        made[key.room] = map.isEmpty ? nil : map
        return [former, present].compactMap(\.self)
    }
}
