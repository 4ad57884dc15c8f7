import Net
import Signals
import Testing
import Text

@testable import HTTPDoor

@Suite struct WebDoorTests {
    @Test("Pages of any size hold every user once and in order", arguments: 0..<20)
    func pages(seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        let users = Set(
            (0..<Int.random(in: 0...150, using: &random)).map { _ in
                UserID("a&/é \(Int.random(in: 0...999, using: &random))")!
            })
        var (query, found) = (Optional("limit=\(Int.random(in: 1...40, using: &random))"), [UserID]())
        while let asked = query {
            var page = try Page(FormFields(asked), atMost: 40)
            // A member who has a position comes twice.
            var unread = (Array(users) + users).shuffled(using: &random).makeIterator()
            var size = 0
            func add(_ user: UserID) -> Int {
                found.append(user)
                size += seed % 2 << 20
                return size
            }
            while page.step(reading: { unread.next() }, adding: add) {}
            query = page.next(at: "")?.removing(prefix: "?")
        }
        #expect(found == users.sorted())
    }

    @Test("A log gives all that followed an id, or nothing")
    func log() {
        var log = EventLog()
        var (ids, sent) = ([log.lastID], [Bytes]())
        for number in 1...1200 {
            sent.append(log.append(ServerEvent("like", Bytes("\(number)"))))
            ids.append(log.lastID)
        }
        for index in [0, 199, 200, 201, 1199, 1200] {
            #expect(log.events(after: ids[index]) == (index < 200 ? nil : Array(sent[index...])))
        }
        #expect(EventLog().events(after: ids[0]) == nil)

        log.spoil()
        #expect(log.events(after: ids[1200]) == nil && log.events(after: log.lastID) == [] && log.size == 0)
    }

    @Test("A log of large events is bounded in bytes")
    func largeEvents() {
        var log = EventLog()
        for _ in 0..<20 { _ = log.append(ServerEvent("like", Bytes(repeating: 0x31, count: 60_000))) }
        #expect((200_000...262_144).contains(log.size))
    }
}
