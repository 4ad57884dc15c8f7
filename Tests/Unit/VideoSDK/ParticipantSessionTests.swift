import Signals
import Testing
import Text

@testable import VideoSDK

struct ParticipantSessionTests {
    private func request(_ method: String, _ data: String) throws -> ProtooRequest {
        let text = #"{"request":true,"id":1,"method":"\#(method)","data":\#(data)}"#
        return try #require(try ProtooRequest(parsing: Bytes(text), limits: AppLimits()))
    }

    private func joined(_ limits: AppLimits) -> ParticipantSession {
        var session = ParticipantSession(user: .anonymous, limits: limits)
        session.admitted()
        return session
    }

    @Test(
        "A frame that is no request is refused",
        arguments: ["", "[]", "{", #"{"request":true,"id":"1","method":"join"}"#, #"{"request":true,"id":1}"#])
    func malformed(text: String) {
        #expect(throws: Refusal.self) { try ProtooRequest(parsing: Bytes(text), limits: AppLimits()) }
    }

    @Test(
        "A message whose recipients cannot be read goes to nobody",
        arguments: [#""all""#, #"{"sendOnly":"ana"}"#, #"{"sendOnly":[""]}"#, #"{"sendOnly":["ana",null]}"#])
    func unreadableOptions(options: String) throws {
        var session = joined(AppLimits())
        let publish = try request("pubsubPublish", #"{"topic":"CHAT","message":"hi","options":\#(options)}"#)
        #expect(throws: Refusal.self) { try session.received(publish, at: 0, limits: AppLimits()) }
    }

    @Test("A participant is held to the limits on rate and subscriptions")
    func limits() throws {
        var limits = AppLimits()
        (limits.subscriptions, limits.messagesPerSecond) = (1, 1)
        var session = joined(limits)
        let first = try request("pubsubSubscribe", #"{"topic":"A"}"#)
        let second = try request("pubsubSubscribe", #"{"topic":"B"}"#)
        #expect(try session.received(first, at: 0, limits: limits) == .subscribe(ExactText("A")))
        #expect(throws: Refusal("over 1 messages a second")) { try session.received(first, at: 0, limits: limits) }
        #expect(throws: Refusal("a participant may subscribe to 1 topics")) {
            try session.received(second, at: 1, limits: limits)
        }
    }
}
