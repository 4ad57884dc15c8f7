import Crypto
import JSON
import Testing
import Text

@testable import Pusher

@Suite("Pusher guests") struct PusherGuestTests {
    private let secret = Secret("one")

    private func guest(_ name: String) throws -> Guest { try #require(Guest(name: name, secret: secret)) }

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

    @Test("The addresses that have been quiet longest are forgotten")
    func recentLogins() throws {
        var logins = RecentLogins()
        for number in 1...5 { logins.loggedIn(try guest("g\(number)"), from: "10.0.0.\(number)", limit: 2) }
        #expect((1...5).map { logins["10.0.0.\($0)"]?.name } == [nil, nil, "g3", "g4", "g5"])
    }
}
