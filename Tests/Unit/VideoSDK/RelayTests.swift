import Crypto
import Formats
import JSON
import Net
import Signals
import Testing
import Text
import Time
import VideoSDK

struct RelayTests {
    private var settings: RelaySettings
    private let ana: UserID

    init() throws {
        let api = try #require(Endpoint("https://127.0.0.1:1/base/"))
        settings = RelaySettings(hostedRoom: "abc", credentials: .token(Secret("t0k")), api: api)
        (settings.rate, settings.likes) = (1, ["👍", "❤️"])
        ana = try #require(UserID("ana"))
    }

    private func reaction(from id: String, name: String = "Ana") -> Bytes {
        let data: JSONObject = ["message": "🎉", "senderId": id, "senderName": name]
        return (["event": "message", "topic": "REACTION", "data": data] as JSONObject).encoded()
    }

    private func location(_ text: String, of user: String) throws -> Signal {
        let message = PubSubMessage(topic: "LOCATION", message: text, payload: nil)
        let signal = try VideoSDKFormat.signal(from: message, user: UserID(user), likes: [])
        return try #require(signal)
    }

    private func sent(_ position: String) -> RelaySession.Action {
        .send(["event": "message", "topic": "LOCATION", "data": position])
    }

    @Test("A participant who was there first joins when first heard, and leaves once")
    func joining() {
        var session = RelaySession(settings)
        let member = Signal(.presence(online: true), user: ana, name: "Ana", door: .videosdk)
        let signal = Signal(.reaction(emoji: "🎉"), user: ana, name: "Ana", door: .videosdk)
        #expect(session.received(reaction(from: "ana"), at: 0) == [.join(member)])
        #expect(session.joinAnswered(ana, isAdmitted: true) == [.publish(signal)])
        #expect(session.received(reaction(from: "ana"), at: 0) == [.publish(signal)])
        let left = Bytes(#"{"event":"participant-left","participant":{"id":"ana"}}"#)
        #expect(session.received(left, at: 0) == [.leave(ana)])
        #expect(session.received(left, at: 0) == [])
    }

    @Test("Signals wait for their admission up to a limit, and so does a leave that follows them")
    func holding() {
        var session = RelaySession(settings)
        _ = session.received(reaction(from: "ana"), at: 0)
        for time in 1..<RelaySession.holdLimit {
            #expect(session.received(reaction(from: "ana"), at: Double(time)) == [])
        }
        let overflow = session.received(reaction(from: "ana"), at: 100)
        #expect(overflow == [.refuse("64 signals of a participant wait for their admission already")])
        #expect(session.received(Bytes(#"{"event":"participant-left","participant":{"id":"ana"}}"#), at: 100) == [])
        let signal = Signal(.reaction(emoji: "🎉"), user: ana, name: "Ana", door: .videosdk)
        let released = Array(repeating: RelaySession.Action.publish(signal), count: RelaySession.holdLimit)
        #expect(session.joinAnswered(ana, isAdmitted: true) == released + [.leave(ana)])
    }

    @Test("A refused join holds no signal back, and is asked for again when the participant is next heard")
    func refusedSeat() {
        var session = RelaySession(settings)
        let member = Signal(.presence(online: true), user: ana, name: "Ana", door: .videosdk)
        let signal = Signal(.reaction(emoji: "🎉"), user: ana, name: "Ana", door: .videosdk)
        for isAdmitted in [false, false, true] {
            #expect(session.received(reaction(from: "ana"), at: 0) == [.join(member)])
            #expect(session.joinAnswered(ana, isAdmitted: isAdmitted) == [.publish(signal)])
        }
    }

    @Test("A hosted participant's restored position stays out, and those of a door user with the same id cross")
    func sameID() throws {
        var session = RelaySession(settings)
        let (hosted, door) = (try location("3,4", of: "ana"), try location("5,6", of: "ana"))
        _ = session.received(
            Bytes(#"{"event":"message","topic":"LOCATION","data":{"message":"3,4","senderId":"ana"}}"#), at: 0)
        #expect(session.heard(hosted, except: nil, at: 0) == [])
        #expect(session.heard(door, except: nil, at: 1) == [sent("5,6")])
        #expect(session.heard(hosted, except: nil, at: 2) == [sent("3,4")])
    }

    @Test("Each user's newest position waits for the rate, and users take turns")
    func newestPosition() throws {
        var session = RelaySession(settings)
        let moves = try [("1,1", "ana"), ("2,2", "ana"), ("3,3", "ben"), ("4,4", "ana")].map(location)
        let actions = moves.map { session.heard($0, except: nil, at: 0) }
        #expect(actions == [[sent("1,1")], [.wake(after: 1)], [], [.shed]])
        #expect(session.woke(at: 1) == [sent("4,4"), .wake(after: 1)])
        #expect(session.woke(at: 2) == [sent("3,3")])
    }

    @Test("Only so many users' positions wait")
    func waitingLimit() throws {
        var session = RelaySession(settings)
        let moves = try (0...RelaySession.waitingLimit + 1).map { try location("1,1", of: "u\($0)") }
        #expect(moves.flatMap { session.heard($0, except: nil, at: 0) } == [sent("1,1"), .wake(after: 1), .shed])
    }

    @Test("A relay's own messages are known by id or by name")
    func echo() {
        var session = RelaySession(settings)
        #expect(session.received(reaction(from: "gangway-relay-01"), at: 0) == [])
        #expect(session.received(reaction(from: "x", name: "Gangway"), at: 0) == [])
    }

    @Test("What the relay published stays out, and a like from the door crosses as the first like, up to the rate")
    func outward() {
        var session = RelaySession(settings)
        let like = Signal(.like(), user: ana, door: .videosdk)
        let sent = RelaySession.Action.send(["event": "message", "topic": "REACTION", "data": "👍"])
        #expect(session.heard(like, except: RelaySession.mark, at: 0) == [])
        #expect(session.heard(like, except: nil, at: 0) == [sent])
        #expect(session.heard(like, except: nil, at: 0) == [.shed])
        #expect(session.heard(like, except: nil, at: 1) == [sent])
    }

    @Test(
        "Audio is discarded, unparsed if it opens with its event",
        arguments: [#"{"event":"media",!"#, #"{ "event": "media", !"#, #"{"payload":"AA","event":"media"}"#])
    func audio(frame: String) {
        var session = RelaySession(settings)
        #expect(session.received(Bytes(frame), at: 0) == [])
    }

    @Test(
        "A malformed frame is refused, and ends nothing",
        arguments: [
            "", "[]", #"{"event":"message"}"#, #"{"event":"participant-joined","participant":{"id":""}}"#,
            #"{"event":"message","topic":"REACTION","data":{"message":"x"}}"#,
            #"{"event":"message","topic":"LOCATION","data":{"message":"91,0","senderId":"a"}}"#,
        ])
    func malformed(frame: String) {
        var session = RelaySession(settings)
        let actions = session.received(Bytes(frame), at: 0)
        #expect(actions.map { if case .refuse = $0 { true } else { false } } == [true])
    }

    @Test("Two intervals of silence end a socket")
    func silence() {
        #expect(RelaySession(settings).checked(afterSilence: 29) == .ping)
        #expect(RelaySession(settings).checked(afterSilence: 30) != .ping)
    }

    @Test("The request keeps the API's path, and its failures quote neither token nor URL")
    func request() {
        let request = IngestRequest(settings, participantID: "p", at: Timestamp(milliseconds: 0))
        #expect(request.post.url == "https://127.0.0.1:1/base/v2/ingest/sessions")
        #expect(throws: RelayFailure("https://127.0.0.1:1 answered with status 500 (no … at …)")) {
            try request.socketURL(status: 500, body: Bytes(#"{"message":"no t0k at wss://h/x"}"#))
        }
    }
}
