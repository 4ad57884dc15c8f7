import Config
import Rooms
import Signals

/// Gathers one door's entries as the rooms are read, whatever type they have.
protocol DoorReader: AnyObject {
    func readRoom(_ room: Section, naming: inout RoomNaming)
    func readDoor(_ file: Section, naming: RoomNaming, surroundings: DoorSurroundings) -> DoorSettings.Entry
}

extension DoorModule {
    static func newReader() -> any DoorReader { ModuleReader<Self>() }
}

private final class ModuleReader<Module: DoorModule>: DoorReader {
    private let key = Module.id.description
    private var rooms = RoomCatalog<Module.RoomEntry>()
    private var policies = RoomCatalog<SignalPolicy>()

    func readRoom(_ room: Section, naming: inout RoomNaming) {
        var policy: SignalPolicy?
        let entry = room.live.section(key) { section in
            policy = DoorTerms(section, withEntrance: false).laid(over: .everything)
            return Module.readRoom(section, naming: &naming)
        }
        rooms.add(entry, for: naming.room)
        policies.add(policy, for: naming.room)
    }

    func readDoor(_ file: Section, naming: RoomNaming, surroundings: DoorSurroundings) -> DoorSettings.Entry {
        for room in naming.shadowedRooms(of: Module.id) where rooms.named[room] == nil { rooms.add(nil, for: room) }
        let wanted =
            file.live.section(key) { Module($0, rooms: rooms, surroundings: surroundings) }
            ?? Module(nil, rooms: rooms, surroundings: surroundings)
        let door = file.fixedSwitch(key, (module: wanted, policies: policies)) {
            $0.module.isOn
        } keeping: { running in
            // A door that stays on against the file gets no wider lists than either file gave it.
            (
                running.module.staying(despite: wanted),
                running.module.isOn ? running.policies.narrowed(by: policies) : policies
            )
        }
        return DoorSettings.Entry(id: Module.id, module: door.module, policies: door.policies)
    }
}
