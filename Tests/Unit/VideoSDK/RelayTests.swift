import Crypto
import JSON
import Net
import Signals
import Testing
import Text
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

    @Test("A participant who was there first is seated when first heard, and leaves once")
    func seating() {
        var session = RelaySession(settings)
        let member = Signal(.presence(online: true), user: ana, name: "Ana", via: "videosdk")
        let signal = Signal(.reaction(emoji: "🎉"), user: ana, name: "Ana", via: "videosdk")
        #expect(session.received(reaction(from: "ana"), at: 0) == [.seat(member), .publish(signal)])
        #expect(session.received(reaction(from: "ana"), at: 0) == [.publish(signal)])
        let left = Bytes(#"{"event":"participant-left","participant":{"id":"ana"}}"#)
        #expect(session.received(left, at: 0) == [.unseat(ana)])
        #expect(session.received(left, at: 0) == [])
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
        let like = Signal(.like(), user: ana, via: "videosdk")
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
