import Crypto
import JSON
import Testing
import Text

@testable import Pusher

@Suite("Pusher guests") struct PusherGuestTests {
    private let secret = Secret("one")

    private func guest(_ name: String) throws -> Guest { try #require(Guest(name: name, secret: secret)) }

    private func book() -> GuestBook { GuestBook(channel: .named("presence-a"), secret: secret) }

    @Test("An id follows from the name and the secret, in the tutorial's shape")
    func id() throws {
        let ana = try guest("ana")
        #expect(try ana == guest("ana"))
        #expect(try ana.id != guest("ben").id)
        #expect(ana.id != Guest(name: "ana", secret: Secret("two"))?.id)
        #expect(ana.id.text.fields(separatedBy: "-").map(\.count) == [8, 4, 4, 12])
    }

    @Test("A cookie gives back its guest, under the same secret only")
    func cookie() throws {
        var random = SeededGenerator(seed: 3)
        for _ in 0..<100 {
            let guest = try guest(random.awkwardText())
            #expect(Guest(cookie: guest.cookie(secret: secret), secret: secret) == guest)
            #expect(Guest(cookie: guest.cookie(secret: secret), secret: Secret("two")) == nil)
        }
    }

    @Test("A cookie that we did not sign is nobody's", arguments: ["", ".", "YW5h", "YW5h.", "YW5h.AAAA", "%.%"])
    func badCookie(text: String) { #expect(Guest(cookie: text, secret: secret) == nil) }

    @Test("A guest is listed from their record until it is deleted")
    func records() throws {
        var book = book()
        let (ana, ben) = (try guest("ana"), try guest("ben"))
        var record = book.record(of: ana)
        book.recordHeard(record, limit: 10)
        #expect(book.welcome(ben)["users"]?.object?.fields.count == 2)
        record.payload = []
        book.recordHeard(record, limit: 10)
        #expect(book.welcome(ben)["users"] == .object([ben.id.text: ben]))
    }

    @Test("A record from an earlier secret, or beyond the limit, is not listed")
    func ignoredRecords() throws {
        var book = book()
        book.recordHeard(book.record(of: try #require(Guest(name: "ana", secret: Secret("old")))), limit: 1)
        #expect(book.count == 0)
        for name in ["ana", "ben"] { book.recordHeard(book.record(of: try guest(name)), limit: 1) }
        #expect(try book.lists(guest("ana")) && !book.lists(guest("ben")))
    }

    @Test("The addresses that have been quiet longest are forgotten")
    func recentLogins() throws {
        var logins = RecentLogins()
        for number in 1...5 { logins.loggedIn(try guest("g\(number)"), from: "10.0.0.\(number)", limit: 2) }
        #expect((1...5).map { logins["10.0.0.\($0)"]?.name } == [nil, nil, "g3", "g4", "g5"])
    }
}
