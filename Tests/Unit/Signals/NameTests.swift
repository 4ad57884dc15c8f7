import Signals
import Testing

@Suite("Names of rooms at a door") struct NameTests {
    @Test("A value that holds a placeholder is not filled again, and one with no value stays")
    func filling() {
        let template = NameTemplate("map/{user}/{room}/{signal}")
        #expect(template.filled(room: .lobby, user: "{room}") == "map/{room}/lobby/{signal}")
    }

    @Test("Only our placeholders may stand in braces", arguments: ["{rom}", "a}", "{", "{{room}}"])
    func strayBraces(text: String) {
        #expect(NameTemplate(text).hasStrayBraces)
        #expect(NameTemplate(text).filled() == text)
    }

    @Test("A name and its room always lead back to each other")
    func directory() throws {
        var random = SeededGenerator(seed: 9)
        let rooms = ["a", "b", "c", "d"].compactMap(RoomName.init)
        for _ in 0..<200 {
            var catalog = RoomCatalog(template: random.chance(0.8) ? "x-{room}" : nil)
            for (room, name) in zip(rooms, ["x-a", "x-d", "y-{room}", "z"].shuffled(using: &random))
            where random.chance(0.6) {
                catalog.add(random.chance(0.8) ? name : nil, for: room)
            }
            let directory = RoomDirectory(catalog) { NameTemplate($0) }
            for room in rooms {
                let name = directory.name(of: room)
                #expect(name == nil || name.flatMap(directory.room) == room)
                if let entry = catalog.named[room] {
                    #expect(name == entry.map { NameTemplate($0).filled(room: room) })
                }
            }
            for name in rooms.map({ "x-\($0)" }) {
                #expect(directory.room(called: name).map { directory.name(of: $0) == name } != false)
            }
        }
    }
}
