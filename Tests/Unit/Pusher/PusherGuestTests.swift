import JSON
import Testing
import Text

@testable import Pusher

@Suite("Pusher guests") struct PusherGuestTests {
    private func guest(_ name: String) throws -> Guest { try #require(Guest(name: name)) }

    @Test("An id follows from the name, in the tutorial's shape")
    func id() throws {
        let ana = try guest("ana")
        #expect(try ana == guest("ana"))
        #expect(try ana.id != guest("ben").id)
        #expect(ana.id.text.fields(separatedBy: "-").map(\.count) == [8, 4, 4, 12])
    }

    @Test("A cookie gives back its guest, whatever signature follows the name")
    func cookie() throws {
        var random = SeededGenerator(seed: 3)
        for _ in 0..<100 {
            let guest = try guest(random.awkwardText())
            #expect(Guest(cookie: guest.cookie) == guest)
            #expect(Guest(cookie: guest.cookie + ".AAAA") == guest)
        }
    }

    @Test("A cookie without a name is nobody's", arguments: ["", ".", ".AAAA", "%.%"])
    func badCookie(text: String) { #expect(Guest(cookie: text) == nil) }

    @Test("The addresses that have been quiet longest are forgotten")
    func recentLogins() throws {
        var logins = RecentLogins()
        for number in 1...5 { logins.loggedIn(try guest("g\(number)"), from: "10.0.0.\(number)", limit: 2) }
        #expect((1...5).map { logins["10.0.0.\($0)"]?.name } == [nil, nil, "g3", "g4", "g5"])
    }
}
