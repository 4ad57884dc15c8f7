import Crypto
import JSON
import Signals
import Testing
import Text

@testable import Pusher

@Suite struct PusherDoorTests {
    private struct App {
        let connection: MemoryConnection
        let id: String

        init(at gateway: MemoryGateway) throws {
            connection = gateway.openWebSocket("/app/k?protocol=7")
            let data = try JSONValue(parsing: try #require(connection.received().first))["data"]?.string
            id = try #require(try JSONValue(parsing: data ?? "")["socket_id"]?.string)
        }

        func subscribe(_ channel: String, as user: String? = nil) {
            let member = user.map { (["user_id": $0] as JSONObject).text }
            let signature = SocketSignature(socket: id, channel: .named(channel), channelData: member)
            let auth = signature.auth(for: PusherSettings(appID: "1", key: "k", secret: Secret("s")))
            let data: JSONObject = ["channel": channel, "auth": auth, "channel_data": member]
            connection.send((["event": "pusher:subscribe", "data": data] as JSONObject).text)
        }

        /// Each event's name and data.
        @discardableResult func heard() -> [String] {
            connection.received().compactMap { try? JSONValue(parsing: $0) }.map { frame in
                "\(frame["event"]?.string ?? "") \(frame["data"].map { $0.string ?? $0.text } ?? "")"
            }
        }
    }

    private func yaml(door: String = "", room: String = "") -> String {
        """
        pusher: { app_id: 1, key: k, secret: s, client_events: true, \(door) }
        rooms: { lobby: { pusher: { likes: likes, presence: presence-chat, \(room) } } }
        """
    }

    private func app(at gateway: MemoryGateway, on channel: String, as user: String? = nil) throws -> App {
        let app = try App(at: gateway)
        app.subscribe(channel, as: user)
        app.heard()
        return app
    }

    private func guests(at gateway: MemoryGateway, loggingIn name: String) throws -> [String] {
        let answer = gateway.connect().request("POST /users", body: "name=" + name)
        return (try JSONValue(parsing: answer.body)["users"]?.object?.fields ?? []).compactMap {
            $0.value["name"]?.string
        }.sorted()
    }

    @Test("Each signal goes to its own channel alone")
    func channels() throws {
        let gateway = try MemoryGateway(yaml())
        let (fan, member) = (try app(at: gateway, on: "likes"), try app(at: gateway, on: "presence-chat", as: "ana"))
        try gateway.device("van", .like)
        try gateway.device("van", .reaction, "🎉")
        #expect(fan.heard() == [#"like {"uuid":"van"}"#])
        #expect(member.heard() == [#"client-reaction {"emoji":"🎉"}"#])
    }

    @Test("A newcomer is sent the roster and then the positions, and the others hear of them once")
    func joining() throws {
        let gateway = try MemoryGateway(yaml())
        let ana = try app(at: gateway, on: "presence-chat", as: "ana")
        try gateway.device("van", .location, "1,2")
        ana.heard()
        let tabs = [try App(at: gateway), try App(at: gateway)]
        for tab in tabs { tab.subscribe("presence-chat", as: "ben") }
        let welcome = tabs[0].heard()
        #expect(
            welcome.count == 2 && welcome[0].contains(#""count":2"#)
                && welcome[1] == #"client-location {"lat":1,"lon":2}"#)
        for tab in tabs { tab.connection.hangUp() }
        #expect(ana.heard() == ["added", "removed"].map { #"pusher_internal:member_\#($0) {"user_id":"ben"}"# })
    }

    @Test("A client event reaches everyone but its sender, unless the send list forbids its name")
    func clientEvents() throws {
        let gateway = try MemoryGateway(yaml(room: "send: [presence, reaction]"))
        let ben = try app(at: gateway, on: "presence-chat", as: "ben")
        let ana = try app(at: gateway, on: "presence-chat", as: "ana")
        ben.heard()
        for name in ["client-reaction", "client-location"] {
            ana.connection.send(#"{"event":"\#(name)","channel":"presence-chat","data":{"emoji":"🎉"}}"#)
        }
        #expect(ben.heard() == [#"client-reaction {"emoji":"🎉"}"#])
        #expect(ana.heard().map { $0.contains("location is not in the send list") } == [true])
    }

    @Test("A reaction that does not parse is sampled in a crowd all the same")
    func crowd() throws {
        let gateway = try MemoryGateway(yaml().replacing("lobby: {", with: "lobby: { crowd: { rate: 5 },"))
        let ben = try app(at: gateway, on: "presence-chat", as: "ben")
        let ana = try app(at: gateway, on: "presence-chat", as: "ana")
        ben.heard()
        for _ in 0..<100 {
            ana.connection.send(#"{"event":"client-reaction","channel":"presence-chat","data":{"type":"fire"}}"#)
        }
        gateway.advance(by: 0.75)
        #expect((1...5).contains(ben.heard().count))
    }

    @Test("A channel that a reload gives to a user's position serves those who are on it already")
    func following() throws {
        let gateway = try MemoryGateway(yaml())
        let customer = try app(at: gateway, on: "private-van-12")
        try gateway.device("12", .location, "1,2")
        try gateway.reload(yaml(room: "location: 'private-van-{user}'"))
        try gateway.device("13", .location, "3,4")
        try gateway.device("12", .location)
        #expect(
            customer.heard() == [#"client-location {"lat":1,"lon":2}"#, #"client-location-ended {"user_id":"12"}"#])
    }

    @Test("A cache miss waits until the broker's state is loaded")
    func cacheMiss() throws {
        let gateway = try MemoryGateway(yaml(), standing: .unready)
        let (early, lucky) = (try app(at: gateway, on: "cache-a"), try app(at: gateway, on: "cache-b"))
        gateway.backend.retain(
            DoorRecord(address: DoorAddress(.pusher, "cache-b"), path: ["cache"], payload: Bytes("price\n7")))
        gateway.advance(by: 2)
        for app in [early, lucky] { #expect(app.heard() == ["pusher_internal:subscription_succeeded {}"]) }
        gateway.become(.following)
        #expect(early.heard() == ["pusher:cache_miss {}"] && lucky.heard() == ["price 7"])
    }

    @Test("The guest list outlasts guests being off, another secret and a lower limit")
    func guestList() throws {
        let gateway = try MemoryGateway(yaml(door: "guests: true"))
        _ = try guests(at: gateway, loggingIn: "ana")
        #expect(try guests(at: gateway, loggingIn: "ben") == ["ana", "ben"])
        let on = yaml(door: "guests: true")
        for other in [yaml(), on.replacing("secret: s", with: "secret: t"), on + "\nlimits: { guests: 1 }"] {
            try gateway.reload(other)
            try gateway.reload(on)
            #expect(try guests(at: gateway, loggingIn: "ana") == ["ana", "ben"])
        }
    }

    @Test("A guest who is beyond the limit or deleted is not listed")
    func unlistedGuests() throws {
        let gateway = try MemoryGateway(yaml(door: "guests: true") + "\nlimits: { guests: 1 }")
        let book = GuestList(channel: .named("presence-chat"), state: nil)
        for name in ["ana", "ben"] { _ = try guests(at: gateway, loggingIn: name) }
        #expect(try guests(at: gateway, loggingIn: "cy") == ["ana", "cy"])
        var record = book.record(of: try #require(Guest(name: "ana")))
        record.payload = []
        gateway.backend.retain(record)
        gateway.settle()
        #expect(try guests(at: gateway, loggingIn: "cy") == ["cy"])
    }

    @Test("A request is answered by the cause of its refusal")
    func refusals() throws {
        let gateway = try MemoryGateway(yaml(door: "guests: true"))
        #expect(gateway.connect().request("POST /like", body: "uuid=ana").status == 200)
        gateway.backend.refusal = .unavailable("full")
        #expect(gateway.connect().request("POST /like", body: "uuid=ana").status == 503)
        try gateway.reload(yaml(door: "guests: true", room: "send: []"))
        #expect(gateway.connect().request("POST /like", body: "uuid=ana").status == 403)
    }
}
