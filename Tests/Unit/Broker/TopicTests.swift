import CMosquitto
import MQTT
import Signals
import Testing
import Time

@testable import BrokerProtocol

@Suite struct TopicTests {
    let topics = Topics(root: "site/live")

    @Test("Any user id makes a topic that libmosquitto accepts, and that means that user again")
    func anyUser() throws {
        var random = SeededGenerator(seed: 5)
        let run = RunID(started: Timestamp(milliseconds: 1), salt: 2)
        for _ in 0..<1000 {
            let user = try #require(UserID(random.awkwardText()))
            let place = Place.door(DoorAddress(.pusher, random.awkwardText()))
            let claim = topics.topic(of: .member(place, user), run: run)
            #expect(
                mosquitto_validate_utf8(claim, Int32(claim.utf8.count)) == 0 && mosquitto_pub_topic_check(claim) == 0)
            #expect(try topics.meaning(of: claim) == .claim(place, user, by: .run(run)))
            #expect(try topics.meaning(of: topics.signal(.like, .lobby, user)) == .signal(.like, .lobby, user))
        }
    }

    @Test(
        "Only the escapes that we write are decoded",
        arguments: [
            ("%61na", "%61na"), ("a%2Fb%2fc", "a/b/c"), ("100%", "100%"), ("%C3%A9", "%C3%A9"), ("%C2%85", "\u{85}"),
            ("%252F", "%2F"),
        ])
    func escapes(level: String, text: String) { #expect(TopicLevel.unescape(level) == text) }

    @Test(
        "A topic that means nothing is refused with the cause",
        arguments: [
            ("lobby/lik", "no such topic"), ("lob by/like", "room name"), ("lobby/like/a/b", "%2F"),
            ("lobby/like/", "user id"),
        ])
    func refusals(path: String, cause: String) {
        let refusal = #expect(throws: Refusal.self) { try topics.meaning(of: "site/live/" + path) }
        #expect(refusal?.description.contains(cause) == true)
    }

    @Test("Runs sort by age")
    func runs() {
        let runs = [35, 36, 1_798_000_000_000].map {
            RunID(started: Timestamp(milliseconds: $0), salt: UInt16(9999 - $0 % 100))
        }
        #expect(runs == runs.sorted())
    }
}
