import MQTT
import Rooms
import Signals
import Testing
import Text
import Time

/// All that a new kind of record takes.
private enum Mood: RecordKind {
    typealias Key = RoomUser

    static let filter = Tables.privateFolder + "moods/+/+"

    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> String? {
        guard payload != Bytes("?") else { throw Refusal("that is no mood") }
        return payload.isEmpty ? nil : payload.text
    }

    static func payload(of mood: String, at key: Key) -> Bytes { Bytes(mood) }

    static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.seen, of: "moods", key: "seen")
    }

    static func lifetime(of mood: String, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        mood == "brief" ? rules.audience(of: key.room).remember : nil
    }
}

private final class Keeper {
    let gateway: MemoryGateway
    let table: RetainedTable<Mood>
    private var told = 0

    init(_ yaml: String = "version: 1", standing: Standing = .leading) throws {
        gateway = try MemoryGateway(yaml, standing: standing)
        table = gateway.hub.tables.table(of: Mood.self)
    }

    subscript(user: String) -> String? {
        get { table[key(user)] }
        set { table.set(newValue, for: key(user)) }
    }

    func key(_ user: String, in room: String = "lobby") -> RoomUser { RoomUser(UserID(user)!, in: RoomName(room)!) }

    func hear(_ mood: String, of user: String, by writer: TableMessage.Writer) {
        hear(Publication(Mood.topic(of: key(user)), Bytes(mood), retained: true), by: writer)
    }

    func hear(_ message: Publication, by writer: TableMessage.Writer) {
        gateway.backend.announce(.table(TableMessage(message, by: writer)))
        gateway.settle()
    }

    /// All that the broker retains.
    var save: [Publication] {
        gateway.settle()
        return Dictionary(gateway.backend.written.map { ($0.topic, $0) }) { $1 }.values.filter { !$0.isDeletion }
    }

    func reconnect(to save: [Publication], isWhole: Bool = true, as standing: Standing = .leading) {
        gateway.become(.unready)
        gateway.backend.announce(.load(.started))
        for message in save { hear(message, by: .unknown) }
        gateway.backend.announce(.load(.ended(isWhole: isWhole)))
        gateway.become(standing)
        if isWhole { gateway.backend.announce(.load(.settled(hadGap: true))) }
        gateway.settle()
    }

    func writes(after time: Seconds = 0) -> [String] {
        gateway.settle()
        gateway.advance(by: time)
        defer { told = gateway.backend.written.count }
        return gateway.backend.written[told...].filter { $0.topic.matches(filter: Mood.filter) }.map {
            $0.topic.fields(separatedBy: "/")[4] + "=" + ($0.payload.text ?? "")
        }
    }
}

@Suite struct RetainedTableTests {
    @Test("A write is read back at once, merged while the broker is behind, and never said twice")
    func merging() throws {
        let keeper = try Keeper()
        keeper.gateway.backend.backpressure.hasRoom = false
        for mood in ["sad", "calm", "glad"] { keeper["ana"] = mood }
        #expect(keeper["ana"] == "glad" && keeper.writes() == [])
        keeper.gateway.backend.backpressure.hasRoom = true
        #expect(keeper.writes() == ["ana=glad"])
        keeper["ana"] = "glad"
        #expect(keeper.writes(after: 120) == [])
    }

    @Test("A write that is lost is sent again")
    func retrying() throws {
        let keeper = try Keeper()
        keeper.gateway.backend.losesWrites = true
        keeper["ana"] = "glad"
        #expect(keeper.writes(after: 100) == [])
        keeper.gateway.backend.losesWrites = false
        #expect(keeper.writes(after: 100) == ["ana=glad"])
    }

    @Test("A follower holds a write, and sends it only if it comes to lead before anyone has made it")
    func holding() throws {
        let keeper = try Keeper(standing: .following)
        keeper["old"] = "glad"
        #expect(keeper.writes(after: 31) == [] && keeper["old"] == nil)
        keeper["ana"] = "glad"
        keeper["ben"] = "glad"
        keeper.hear("sad", of: "ben", by: .anotherRun)
        keeper.gateway.become(.leading)
        #expect(keeper.writes() == ["ana=glad"] && keeper["ben"] == "sad")
    }

    @Test("What a person writes wins over a write of ours that crosses it")
    func crossing() throws {
        let keeper = try Keeper()
        keeper.gateway.backend.losesWrites = true
        keeper["ana"] = "glad"
        _ = keeper.writes()
        keeper.gateway.backend.losesWrites = false
        keeper.hear("", of: "ana", by: .person)
        keeper.hear("glad", of: "ana", by: .thisRun)
        #expect(keeper.writes() == ["ana="])
    }

    @Test("What has expired or lost its rule is deleted from the broker")
    func expiring() throws {
        let keeper = try Keeper("rooms: { lobby: { presence: { remember: 10s } } }")
        keeper["ana"] = "brief"
        #expect(keeper.writes(after: 9) == ["ana=brief"] && keeper.writes(after: 2) == ["ana="])
        keeper["ben"] = "brief"
        _ = keeper.writes()
        try keeper.gateway.reload("version: 1")
        #expect(keeper.writes(after: 1) == ["ben="] && keeper.table.isEmpty)
    }

    @Test("Its limits count the writes that are on their way, and it says when it is full")
    func limits() throws {
        let keeper = try Keeper("limits: { seen: 3, topics_per_user: 2 }")
        for room in ["a", "b", "c"] { keeper.table.set("glad", for: keeper.key("ana", in: room)) }
        for user in ["ben", "cy"] { keeper[user] = "glad" }
        #expect(keeper.writes() == ["ana=glad", "ana=glad", "ben=glad"])
        let reports = keeper.gateway.backend.reports.map(\.description)
        #expect(reports.count == 2 && reports[0].contains("topics_per_user") && reports[1].contains("limits.seen"))
    }

    @Test("A payload that is refused does not stay in the place of the truth")
    func refused() throws {
        let keeper = try Keeper()
        keeper.hear("glad", of: "ana", by: .person)
        keeper.hear("?", of: "ana", by: .person)
        #expect(keeper.writes() == ["ana=glad"] && keeper.gateway.backend.reports == [Refusal("that is no mood")])
    }

    @Test(
        "A broker that has gone back to an old save is put right, by any gateway",
        arguments: [Standing.leading, .following])
    func restoring(standing: Standing) throws {
        let keeper = try Keeper()
        for user in ["same", "changed", "erased"] { keeper[user] = "sad" }
        let old = keeper.save
        keeper["changed"] = "glad"
        keeper["erased"] = nil
        keeper["new"] = "glad"
        _ = keeper.writes()
        keeper.reconnect(to: old, as: standing)
        #expect(keeper.writes().sorted() == ["changed=glad", "erased=", "new=glad"])
        keeper.reconnect(to: [], as: standing)
        #expect(keeper.writes().sorted() == ["changed=glad", "new=glad", "same=sad"])
    }

    @Test("What was changed or erased while the gateway was away is not undone")
    func missedErasure() throws {
        let keeper = try Keeper()
        for user in ["changed", "erased"] { keeper[user] = "sad" }
        let save = keeper.save.filter { !$0.topic.matches(filter: Mood.filter) }
        _ = keeper.writes()
        keeper.reconnect(to: save + [Publication(Mood.topic(of: keeper.key("changed")), Bytes("glad"), retained: true)])
        #expect(keeper.writes(after: 60) == [] && keeper["erased"] == nil && keeper["changed"] == "glad")
    }

    @Test("A load that may have been cut short neither restores nor removes anything")
    func shortLoad() throws {
        let keeper = try Keeper()
        keeper["ana"] = "glad"
        _ = keeper.writes()
        keeper.reconnect(to: [], isWhole: false)
        #expect(keeper.writes(after: 60) == [] && keeper["ana"] == "glad")
    }

    @Test("A broker's loss is made good by the first load that is whole")
    func shortThenWhole() throws {
        let keeper = try Keeper()
        keeper["ana"] = "glad"
        _ = keeper.writes()
        keeper.reconnect(to: [], isWhole: false)
        for stage in [LoadStage.started, .ended(isWhole: true), .settled(hadGap: true)] {
            keeper.gateway.backend.announce(.load(stage))
        }
        #expect(keeper.writes() == ["ana=glad"])
    }

    @Test("An erasure is not undone by a gateway that restores what it knew before", arguments: [true, false])
    func staleRestorer(isErasedAfterLoss: Bool) throws {
        let stale = try Keeper()
        stale["ana"] = "sad"
        let save = stale.save
        stale.reconnect(to: [], as: .following)
        let restored = try #require(stale.save.first { $0.topic.matches(filter: Mood.filter) })

        let keeper = try Keeper(standing: .following)
        for message in isErasedAfterLoss ? [] : save { keeper.hear(message, by: .unknown) }
        keeper.gateway.become(.leading)
        keeper.hear("", of: "ana", by: .person)
        keeper.gateway.advance(by: 1)
        if !isErasedAfterLoss { keeper.reconnect(to: [], as: .following) }
        keeper.hear(restored, by: .anotherRun)
        #expect(keeper.writes() == ["ana="] && keeper["ana"] == nil)
    }

    @Test("A record that is restored expires when it would have")
    func restoredExpiry() throws {
        let keeper = try Keeper()
        keeper.hear(
            Publication(Mood.topic(of: keeper.key("ana")), Bytes("sad"), retained: true, expiry: 100), by: .person)
        keeper.gateway.advance(by: 40)
        keeper.reconnect(to: [])
        #expect(keeper.save.first { $0.topic.matches(filter: Mood.filter) }?.expiry == 60)
    }
}
