import Signals
import Text
import Time
import Zones

/// All that bridge.yml says about rooms. It decides where a door's message belongs and who may hear it, for the hub and
/// for `gangway try` alike.
package struct RoomRules {
    package struct Door {
        package let id: DoorID
        package let rules: any DoorRules
        /// A door that is off here may be on at another gateway, so what is said at its addresses is not judged.
        package let isOn: Bool
        package let policies: RoomCatalog<SignalPolicy>
        let recordKinds: [DoorRecordKind]

        package init(id: DoorID, rules: any DoorRules, isOn: Bool, policies: RoomCatalog<SignalPolicy>) {
            self.id = id
            self.rules = rules
            self.isOn = isOn
            self.policies = policies
            recordKinds = rules.recordKinds
        }
    }

    let doors: [Door]
    /// Spares the rooms of a file without `reactions` a look-up for each like.
    let hasReactionRules: Bool
    let hasLocationRules: Bool
    package var zones = ZoneSettings()
    /// Whether a recorder is configured. It may hold tracks even of a room that no longer keeps them.
    package var hasRecorder = false
    package var limits = PresenceLimits()
    package var appLimits = AppLimits()
    /// Gives those of a managed room. The hub sets it.
    var managedSettings: (RoomName) -> RoomSettings? = { _ in nil }
    package let hasManagedRooms: Bool
    package let audiences: RoomCatalog<AudienceRules>

    package init(doors: [Door], audiences: RoomCatalog<AudienceRules> = RoomCatalog()) {
        self.doors = doors
        self.audiences = audiences
        let all = audiences.named.values + [audiences.template]
        hasManagedRooms = all.contains { $0?.isManaged == true }
        hasReactionRules = hasManagedRooms || all.contains { $0?.limitsReactions == true }
        hasLocationRules = hasManagedRooms || all.contains { $0 != nil && $0?.location != LocationRules() }
    }

    package func audience(of room: RoomName) -> AudienceRules {
        guard let rules = audiences[room] else { return AudienceRules() }
        return rules.isManaged ? managedSettings(room)?.audience.laid(over: rules) ?? rules : rules
    }

    package func isManaged(_ room: RoomName) -> Bool { hasManagedRooms && audiences[room]?.isManaged == true }

    package func checkIsManaged(_ room: RoomName) throws(Refusal) {
        guard !isManaged(room) else { return }
        throw Refusal("the room \(room) is not managed. Give its entry in bridge.yml 'managed: true'")
    }

    package var hasTracks: Bool { (audiences.named.values + [audiences.template]).contains { $0?.tracks ?? 0 > 0 } }

    /// How long its tracks are kept. Throws if it has none.
    package func keepingOfTracks(in room: RoomName) throws(Refusal) -> Seconds {
        if let time = audiences[room]?.tracks, time > 0 { return time }
        throw Refusal(
            "the room \(room) keeps no tracks. Give its entry in bridge.yml 'tracks', such as 90d", cause: .notFound)
    }

    package func settings(of room: RoomName) -> RoomSettings? { isManaged(room) ? managedSettings(room) : nil }

    func isNamed(_ room: RoomName) -> Bool { audiences.named[room] != nil }

    /// A listener that is not a door of bridge.yml, such as the console, has no policy and no crowd rate.
    package func policy(of door: DoorID, in place: Place) -> SignalPolicy {
        guard let room = place.room, let entry = self[door], let listed = entry.policies[room] else {
            return .everything
        }
        var policy = settings(of: room)?[door]?.laid(over: listed) ?? listed
        entry.rules.narrow(&policy, in: room)
        return policy
    }

    func crowdRate(of door: DoorID, in place: Place) -> Int? {
        self[door] == nil ? nil : place.room.flatMap { audience(of: $0).crowdRate }
    }

    /// Throws if some of the room's apps would mistake it, or could forge it.
    package func check(_ announcement: Announcement, in room: RoomName) throws(Refusal) {
        for door in doors where door.isOn && door.policies[room] != nil {
            try door.rules.checkAnnouncement(named: announcement.name, in: room)
        }
    }

    /// Nil if its door is off.
    package func route(_ event: DoorEvent) throws(Refusal) -> (place: Place, namedFor: Signal.Kind?)? {
        let door = try door(at: event.address)
        guard door.isOn else { return nil }
        let place = try door.rules.place(of: event.address)
        try door.rules.check(event)
        return (place, door.rules.signal(namedBy: event))
    }

    /// Nil if its door is off. The time is the record's own, if it has one.
    package func route(_ record: DoorRecord) throws(Refusal) -> (place: Place, madeAt: Timestamp?)? {
        let door = try door(at: record.address)
        guard let kind = door.recordKinds.first(where: { $0.fits(record.path) }) else {
            let forms = ["event/<name>"] + door.recordKinds.map(\.form)
            throw Refusal("no such topic: after its address, the \(door.id) door has " + forms.joined(separator: ", "))
        }
        guard door.isOn else { return nil }
        let place = try door.rules.place(of: record.address)
        return (place, record.payload.isEmpty ? nil : try kind.check(record))
    }

    package func checkRoster(at address: DoorAddress) throws(Refusal) {
        let door = try door(at: address)
        guard door.isOn, !door.rules.hasRoster(at: address) else { return }
        throw Refusal(
            "'\(address.name.excerpt)' has no members of its own: a room's claims go on <room>/presence/<user>")
    }

    subscript(id: DoorID) -> Door? { doors.first { $0.id == id } }

    private func door(at address: DoorAddress) throws(Refusal) -> Door {
        if let door = self[address.door] { return door }
        throw Refusal("no such topic: the doors are " + doors.map(\.id.description).joined(separator: ", "))
    }
}
