import Crypto
import JSON
import Signals
import Testing
import Text

@Suite struct SocketIODoorTests {
    private func yaml(_ keys: String = "open: true") -> String {
        "socketio: { secret: s }\nrooms: { lobby: { socketio: { namespace: /, events: [chat], \(keys) } } }"
    }

    private func connect(to gateway: MemoryGateway) -> MemoryConnection {
        let app = gateway.openWebSocket("/socket.io/?EIO=4&transport=websocket")
        app.received()
        return app
    }

    private func app(_ user: String, at gateway: MemoryGateway) -> MemoryConnection {
        let app = connect(to: gateway)
        let token = WebToken.sign(["sub": user, "room": "lobby", "exp": 4_000_000_000], with: Secret("s"))
        app.send(#"40{"token":"\#(token)"}"#)
        app.received()
        return app
    }

    @Test("A newcomer is accepted and then sent the positions, and a leaving is one disappear")
    func joining() throws {
        let gateway = try MemoryGateway(yaml())
        try gateway.device("van", .presence, "online")
        try gateway.device("van", .location, "1,2")
        let app = connect(to: gateway)
        app.send("40")
        try gateway.device("van", .presence, "offline")
        let heard = app.received()
        #expect(heard.first?.begins(with: #"40{"sid""#) == true)
        #expect(heard.dropFirst() == [#"42["update","van:1,2"]"#, #"42["disappear","van"]"#])
    }

    @Test("A socket does not hear its own signal or event, and its user's other sockets do")
    func ownSignals() throws {
        let gateway = try MemoryGateway(yaml())
        let (phone, laptop) = (app("ana", at: gateway), app("ana", at: gateway))
        phone.send(#"42["like"]"#, #"42["chat","hi"]"#)
        #expect(phone.received() == [])
        #expect(laptop.received() == [#"42["like",{"uuid":"ana"}]"#, #"42["chat","hi"]"#])
    }

    @Test(
        "The roster is the room's, or without presence the caller alone",
        arguments: [
            ("", ["ana", "van"]), ("receive: like", ["ana"]), ("send: like", ["van"]),
            ("send: [], receive: []", ["ana"]),
        ])
    func members(lists: String, users: [String]) throws {
        let gateway = try MemoryGateway(yaml(lists))
        try gateway.device("van", .presence, "online")
        let ana = app("ana", at: gateway)
        ana.send(#"421["members"]"#)
        #expect(ana.received() == ["431[" + users.map { ["user": $0] as JSONObject }.json.text + "]"])
    }

    @Test(
        "A position goes with its socket, however soon that leaves",
        arguments: ["open: true", "open: true, send: location"])
    func briefVisit(keys: String) throws {
        let gateway = try MemoryGateway(yaml(keys))
        connect(to: gateway).send("40", #"42["location","1,2"]"#, "41")
        #expect(gateway.backend.published.count == 1 && gateway.hub.census.positions == 0)
    }

    @Test("A refusal is acknowledged with its cause, and reported")
    func refusal() throws {
        let gateway = try MemoryGateway(yaml())
        let ana = app("ana", at: gateway)
        ana.send(#"427["typing"]"#)
        let reason = "the event 'typing' is not in the room's socketio.events"
        #expect(ana.received() == [#"437[{"error":"\#(reason)"}]"#] && gateway.backend.reports == [Refusal(reason)])
    }

    @Test("Closing a room to guests drops them, and those with a token stay")
    func reload() throws {
        let gateway = try MemoryGateway(yaml())
        let (guest, ana) = (connect(to: gateway), app("ana", at: gateway))
        guest.send("40")
        try gateway.reload(yaml("open: false"))
        for app in [guest, ana] { app.received() }
        #expect(guest.closeCode == 1001 && ana.closeCode == nil)
        #expect(gateway.backend.claims[.room(.lobby)]?.map(\.text) == ["ana"])
    }
}
