import Config
import Formats
import Net
import Rooms
import Signals
import Text
import Time

/// What bridge.yml says of every door, and of every room.
package struct DoorSettings {
    package struct Entry {
        package let id: DoorID
        package let module: any DoorModule
        package let policies: RoomCatalog<SignalPolicy>
    }

    /// In the order in which they are offered a request.
    package private(set) var all: [Entry] = []

    package private(set) var audiences = RoomCatalog<AudienceRules>()

    /// Reads `rooms`, and then each door's own section. `ownLimits` are by the doors' `limitKeys`.
    /// `readZones` is given each room's entry, with no name for the template, and says whether it has any.
    package init(
        _ file: Section, modules: [any DoorModule.Type], listeners: [ListenerSettings], limits: AppLimits,
        ownLimits: [String: Int], readZones: (Section, RoomName?) -> Bool = { _, _ in false }
    ) {
        file.guardingSecrets(behind: listeners) {
            let readers = modules.map { $0.newReader() }
            var naming = RoomNaming()
            var roomsHaveProblems = false
            file.live.group("rooms") { rooms in
                rooms.live.eachSection { name, entry in
                    naming.begin(roomCalled: name, in: rooms)
                    var audience = AudienceTerms(entry).laid(over: AudienceRules())
                    entry.live.set(&audience.isManaged, "managed", .boolean)
                    entry.live.set(&audience.tracks, "tracks", .retention)
                    audience.hasZones = readZones(entry, naming.room)
                    audiences.add(audience, for: naming.room)
                    for reader in readers { reader.readRoom(entry, naming: &naming) }
                }
                roomsHaveProblems = rooms.hasProblems
            }
            let surroundings = DoorSurroundings(
                limits: limits, ownLimits: ownLimits, roomsHaveProblems: roomsHaveProblems)
            all = readers.map { $0.readDoor(file, naming: naming, surroundings: surroundings) }
        }
    }

    package var namedRooms: [RoomName] { Array(audiences.named.keys) }
    package var openEntrances: [String] { all.flatMap { $0.module.isOn ? $0.module.openEntrances : [] } }

    package var roomRules: RoomRules {
        RoomRules(
            doors: all.map { RoomRules.Door(id: $0.id, rules: $0.module, isOn: $0.module.isOn, policies: $0.policies) },
            audiences: audiences)
    }

    package func module<Module: DoorModule>(_: Module.Type) -> Module? {
        all.lazy.compactMap { $0.module as? Module }.first
    }

    /// How the apps' formats name things in each room.
    package func formatContexts() -> RoomCatalog<FormatContext> {
        var catalog = RoomCatalog<FormatContext>()
        for room in namedRooms + [nil] {
            var context = FormatContext()
            for entry in all { entry.module.describe(room, in: &context) }
            catalog.add(context, for: room)
        }
        return catalog
    }

    /// What each door's apps are sent, or why they are sent nothing, for `gangway try` and the console.
    package func previews(of signal: Signal, in room: RoomName, under rules: RoomRules) -> [(
        door: DoorID, text: String
    )] {
        all.map { entry in
            do throws(Refusal) {
                return (
                    entry.id, String(decoding: try entry.message(for: signal, in: room, under: rules), as: UTF8.self)
                )
            } catch {
                return (entry.id, "nothing: \(error)")
            }
        }
    }
}

extension DoorSettings.Entry {
    fileprivate func message(for signal: Signal, in room: RoomName, under rules: RoomRules) throws(Refusal) -> Bytes {
        guard module.serves(room) else { throw Refusal("the room does not have this door") }
        let event = RoomEvent(signal)
        if let message = module.messageForFollowers(of: event, in: room) { return message }
        guard let passed = event.passing(rules.policy(of: id, in: .room(room)).receive) else {
            throw Refusal("\(signal.kind) is not in the room's receive list")
        }
        return try module.message(for: passed, in: room)
    }
}

extension ValueType<Seconds> {
    /// A bare 90 is seconds everywhere else, and here would surely have meant days.
    fileprivate static var retention: Self {
        ValueType<Seconds>.duration(0...3660 * 86_400).map { time throws(Complaint) in
            guard time == 0 || time >= 3600 else {
                throw Complaint("is less than an hour", "Give its unit, as in 90d.")
            }
            return time
        }
    }
}
