import Formats
import JSON
import MQTT
import Rooms
import Signals
import Tasks
import Testing
import Text
import Time

/// A gateway with zones in its lobby, whose broker is in memory.
private final class Fleet {
    let gateway: MemoryGateway
    private let keeper: ZoneTasks
    private var told = 0

    init(_ zones: String, standing: Standing = .leading) throws {
        gateway = try MemoryGateway(Self.yaml(zones), standing: standing)
        keeper = ZoneTasks(hub: gateway.hub)
    }

    private static func yaml(_ zones: String) -> String { "rooms: { lobby: { zones: { \(zones) } } }" }

    func reload(_ zones: String) throws -> [String] {
        try gateway.reload(Self.yaml(zones))
        keeper.followRules()
        gateway.settle()
        return published()
    }

    /// So many metres north of latitude 0, longitude 5.
    func fix(_ metres: Double, _ more: String = "") throws -> [String] {
        try gateway.device("van", .location, #"{"lat":\#(metres / 111_195),"lon":5\#(more)}"#)
        return published()
    }

    func wait(_ time: Seconds) -> [String] {
        gateway.advance(by: time)
        return published()
    }

    /// With no ticks on the way.
    func leap(_ time: Seconds) -> [String] {
        gateway.scheduler.elapsed += time
        return wait(2)
    }

    /// As another leader, or the broker's replay, would have it.
    func retain(_ zone: String, isInside: Bool = true) {
        let crossing = ZoneCrossing(of: UserID("van")!, zone: zone, isInside: isInside, time: nil, position: nil)
        let payload = isInside ? crossing.fields(in: .lobby).encoded() : []
        let message = Publication(VisitRecord.topic(of: crossing.visit(in: .lobby)), payload, retained: true)
        gateway.backend.announce(.table(TableMessage(message, by: .anotherRun)))
        gateway.settle()
    }

    func published() -> [String] {
        defer { told = gateway.backend.written.count }
        return gateway.backend.written[told...].filter { $0.topic.matches(filter: VisitRecord.filter) }.map { message in
            let text = message[property: "left"].map { Bytes($0) } ?? message.payload
            let crossing = try! ZoneCrossing(JSONValue(parsing: text), of: VisitRecord.key(of: message.topic))
            return "\(crossing.isInside ? "in" : "out") \(crossing.zone)" + (crossing.reason.map { " \($0)" } ?? "")
        }
    }
}

@Suite struct ZoneTaskTests {
    private let depot = "depot: { lat: 0, lon: 5, radius: 100 }"
    private let slowDepot = "depot: { lat: 0, lon: 5, radius: 100, dwell: 10s }"

    @Test("Jitter at the edge is one entering, and a leaving only beyond the margin")
    func jitter() throws {
        let fleet = try Fleet(depot)
        #expect(try fleet.fix(101) == [])
        #expect(try [99, 101, 99, 124, 99].flatMap { try fleet.fix($0) } == ["in depot"])
        #expect(try [126, 124, 101].flatMap { try fleet.fix($0) } == ["out depot"])
    }

    @Test("A vague fix decides only if its whole circle is on one side")
    func accuracy() throws {
        let fleet = try Fleet(depot)
        #expect(try fleet.fix(110, #","accuracy":500"#) + fleet.fix(0, #","accuracy":101"#) == [])
        #expect(try fleet.fix(0) == ["in depot"])
        #expect(try fleet.fix(160, #","accuracy":40"#) + fleet.fix(220, #","accuracy":5000"#) == [])
        #expect(try fleet.fix(600, #","accuracy":2000"#) == [])
        #expect(try fleet.fix(600, #","accuracy":400"#) == ["out depot"])
    }

    @Test("A dwell ends with no further fix, and outlasts a stray one")
    func dwell() throws {
        let fleet = try Fleet(slowDepot)
        #expect(try fleet.fix(500) + fleet.fix(0) + fleet.wait(9) == [])
        #expect(fleet.wait(1.5) == ["in depot"])
        #expect(try fleet.fix(500) + fleet.wait(5) + fleet.fix(0) + fleet.wait(60) == [])
        #expect(try fleet.fix(500) + fleet.wait(5) + fleet.fix(600) + fleet.wait(5.5) == ["out depot"])
        #expect(try fleet.fix(0) + fleet.wait(5) + fleet.fix(500) + fleet.wait(60) == [])
    }

    @Test("A backlog's dwell goes by its own dates")
    func backlog() throws {
        let fleet = try Fleet(slowDepot)
        let start = Int(fleet.gateway.scheduler.wall.seconds) - 600
        let crossings = try [500, 0, 1, 500, 501].enumerated().flatMap {
            try fleet.fix($0.element, #","time":\#(start + $0.offset * 30)"#)
        }
        #expect(crossings == ["in depot", "out depot"])
    }

    @Test("A first sighting is marked, and a position that is deleted leaves at once")
    func firstAndLast() throws {
        let fleet = try Fleet(slowDepot)
        for _ in 0..<2 {
            #expect(try fleet.fix(0) + fleet.wait(11) == ["in depot first"])
            try fleet.gateway.device("van", .location)
            #expect(fleet.published() == ["out depot ended"])
        }
        _ = try fleet.fix(0)
        try fleet.gateway.device("van", .location)
        #expect(fleet.wait(60) == [])
    }

    @Test("A van that sleeps in the depot stays in it, until it has been silent for 30 days")
    func sleeping() throws {
        let fleet = try Fleet(depot)
        #expect(try fleet.fix(0) == ["in depot first"])
        for _ in 0..<2 {
            fleet.gateway.backend.announce(.positionEnded(RoomUser(UserID("van")!, in: .lobby)))
            #expect(fleet.leap(20 * 86_400) == [])
            #expect(try fleet.fix(1) == [])
        }
        #expect(fleet.leap(29 * 86_400) == [])
        #expect(fleet.leap(2 * 86_400) == ["out depot ended"])
        fleet.gateway.become(.following)
        fleet.gateway.become(.leading)
        #expect(fleet.wait(60) == [])
        #expect(try fleet.fix(2) == ["in depot first"])
    }

    @Test("Sparse fixes jump a zone, and a leaving comes before the next entering")
    func sparse() throws {
        let fleet = try Fleet(depot + ", a: { lat: 0.009, lon: 5, radius: 100 }")
        #expect(try fleet.fix(-500) + fleet.fix(500) == [])
        #expect(try fleet.fix(0) + fleet.fix(1000) == ["in depot", "out depot", "in a"])
    }

    @Test("A reload judges everyone again")
    func edited() throws {
        let fleet = try Fleet("")
        _ = try fleet.fix(90)
        #expect(try fleet.reload(depot) == ["in depot edited"])
        #expect(try fleet.reload(depot) == [])
        #expect(try fleet.reload("depot: { lat: 0, lon: 5, radius: 50 }") == ["out depot edited"])
        #expect(try fleet.reload(depot) == ["in depot edited"])
        #expect(try fleet.reload("yard: { lat: 0, lon: 5, radius: 1km }") == ["out depot edited", "in yard edited"])
        #expect(try fleet.reload("") == ["out yard edited"])
    }

    @Test("A new leader repeats nothing, even for a user in the margin, and sweeps a zone that has gone")
    func takingOver() throws {
        let fleet = try Fleet(depot, standing: .following)
        _ = try fleet.fix(110)
        fleet.retain("depot")
        fleet.retain("old")
        fleet.gateway.become(.leading)
        #expect(fleet.wait(60) == ["out old edited"])
        #expect(try fleet.fix(0) + fleet.fix(130) == ["out depot"])
    }

    @Test("The last leader's crossing may arrive after the lead has changed")
    func lateEcho() throws {
        let fleet = try Fleet(depot, standing: .following)
        _ = try fleet.fix(0)
        fleet.gateway.become(.leading)
        #expect(fleet.wait(0.5) == [])
        fleet.retain("depot")
        #expect(fleet.wait(60) == [])
    }

    @Test("A visit waits 30 s for a position that was not retained", arguments: [true, false])
    func orphan(reportsAgain: Bool) throws {
        let fleet = try Fleet(depot, standing: .following)
        fleet.retain("depot")
        fleet.gateway.become(.leading)
        #expect(fleet.wait(29) == [])
        if reportsAgain { #expect(try fleet.fix(0) == []) }
        #expect(fleet.wait(2) == (reportsAgain ? [] : ["out depot ended"]))
    }

    @Test("Fixes that come before the echo are judged by what was published")
    func unechoed() throws {
        let fleet = try Fleet(depot)
        for lat in [0, 0.0001, 1, 1.1, 0] {
            var location = Signal(.location(nil), user: UserID("van")!)
            location.body = .location(Position(lat: .init(lat)!, lon: .init(5)))
            fleet.gateway.backend.announce(location, in: .lobby)
        }
        #expect(fleet.wait(60) == ["in depot first", "out depot", "in depot"])
    }

    @Test("A crossing that is lost on its way, or that somebody deletes, is written again")
    func repair() throws {
        let fleet = try Fleet(depot)
        fleet.gateway.backend.losesWrites = true
        #expect(try fleet.fix(0) == [])
        fleet.gateway.backend.losesWrites = false
        #expect(fleet.wait(31) == ["in depot first"])
        fleet.retain("depot", isInside: false)
        #expect(fleet.wait(2) == ["in depot first"])
    }
}
