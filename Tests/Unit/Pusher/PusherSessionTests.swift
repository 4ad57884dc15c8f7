import Signals
import Testing
import Time

@testable import Pusher

@Suite("A Pusher session") struct PusherSessionTests {
    private struct Client {
        let app: PusherSettings
        var session: PusherSession

        init(_ change: (inout PusherSettings) -> Void = { _ in }) {
            var app = PusherSettings.example
            change(&app)
            self.app = app
            session = PusherSession(id: SocketID(high: 1234, low: 1234), from: .pusherApp, limits: app.limits)
        }

        @discardableResult
        mutating func send(_ frame: ClientFrame, at now: Seconds = 0) throws -> PusherSession.Action? {
            try session.received(frame, at: now, app: app)
        }

        @discardableResult
        mutating func subscribe(_ name: String, data: String? = nil, socket: String = "1234.1234") throws -> Signal? {
            let auth = SocketSignature(socket: socket, channel: .named(name), channelData: data).auth(for: app)
            let request = SubscribeRequest(channel: .named(name), auth: auth, channelData: data)
            guard case .subscribe(_, let member) = try send(.subscribe(request)) else { throw Refusal("no action") }
            return member
        }

        @discardableResult
        mutating func trigger(on name: String, at now: Seconds = 0) throws -> ChannelEvent? {
            let event = try ChannelEvent(channel: .named(name), name: "client-x", data: "{}")
            return if case .publish(let event, _) = try send(.event(event), at: now) { event } else { nil }
        }
    }

    @Test(
        "Signatures match the published examples",
        arguments: [
            ("private-foobar", nil, "58df8b0c36d6982b82c3ecf6b4662e34fe8c25bba48f5369f135bf843651c3a4"),
            (
                "presence-foobar", #"{"user_id":10,"user_info":{"name":"Mr. Pusher"}}"#,
                "afaed3695da2ffd16931f457e338e6c9f2921fa133ce7dac49f529792be6304c"
            ),
        ] as [(String, String?, String)])
    func vectors(channel: String, data: String?, digest: String) {
        let signature = SocketSignature(socket: "1234.1234", channel: .named(channel), channelData: data)
        #expect(signature.auth(for: .example) == "278d425bdf160c739803:" + digest)
    }

    @Test("Only a public channel needs no signature")
    func unsigned() throws {
        var client = Client()
        let likes = ChannelName.named("likes")
        #expect(try client.send(.subscribe(SubscribeRequest(channel: likes))) == .subscribe(likes, member: nil))
        #expect(throws: PusherError.self) {
            try client.send(.subscribe(SubscribeRequest(channel: .named("private-a"))))
        }
    }

    @Test("Another socket's signature is refused")
    func borrowedSignature() {
        var client = Client()
        #expect(throws: PusherError.self) { try client.subscribe("private-a", socket: "1.1") }
        #expect(Array(client.session.channels).isEmpty)
    }

    @Test("A numeric user id keeps its digits", arguments: ["0", "10", "12345678901234567890123"])
    func numericUser(digits: String) throws {
        var client = Client()
        let member = try client.subscribe("presence-a", data: #"{"user_id":\#(digits),"user_info":{"name":"Ana"}}"#)
        #expect(member?.user.text == digits)
        #expect(member?.name == "Ana")
        #expect(member?.via == "pusher")
    }

    @Test("A presence subscription needs a user", arguments: [nil, "", "{", "{}", "[]", #"{"user_id":""}"#])
    func noUser(data: String?) {
        var client = Client()
        #expect(throws: PusherError.self) { try client.subscribe("presence-a", data: data) }
    }

    @Test("A channel is subscribed once, until it is left")
    func twice() throws {
        var client = Client()
        try client.subscribe("a")
        #expect(throws: PusherError("already subscribed to a")) { try client.subscribe("a") }
        #expect(try client.send(.unsubscribe(.named("a"))) == .unsubscribe(.named("a")))
        #expect(try client.send(.unsubscribe(.named("a"))) == nil)
        try client.subscribe("a")
    }

    @Test("A socket may ask for all its channels at once, and for no more")
    func subscriptionLimit() throws {
        var client = Client()
        for number in 0..<client.app.limits.subscriptions { try client.subscribe("c\(number)") }
        #expect(throws: PusherError.self) { try client.subscribe("more") }
    }

    @Test("A client event carries the signed user and skips its sender")
    func clientEvent() throws {
        var client = Client()
        try client.subscribe("presence-a", data: #"{"user_id":"ana"}"#)
        let event = try client.trigger(on: "presence-a")
        #expect(event?.user?.text == "ana")
        #expect(event?.except == "1234.1234")
    }

    @Test("A client event needs the setting and an authorised channel that the socket is on")
    func refusedEvents() throws {
        var client = Client()
        try client.subscribe("likes")
        #expect(throws: PusherError.self) { try client.trigger(on: "likes") }
        #expect(throws: PusherError.self) { try client.trigger(on: "private-a") }
        client = Client { $0.clientEvents = false }
        try client.subscribe("private-a")
        #expect(throws: PusherError.self) { try client.trigger(on: "private-a") }
    }

    @Test("Client events over the rate get 4301 until time has passed")
    func rate() throws {
        var client = Client { $0.limits.messagesPerSecond = 2 }
        try client.subscribe("private-a")
        for _ in 0..<2 { try client.trigger(on: "private-a") }
        let error = #expect(throws: PusherError.self) { try client.trigger(on: "private-a") }
        #expect(error?.code == .rateLimited)
        #expect(try client.trigger(on: "private-a", at: 1) != nil)
    }
}
