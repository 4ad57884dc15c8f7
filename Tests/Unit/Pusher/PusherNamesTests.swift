import Signals
import Testing

@testable import Pusher

@Suite("Pusher names") struct PusherNamesTests {
    @Test(
        "A channel's kind comes from its prefix, dash included",
        arguments: [
            ("likes", ChannelName.Kind.public), ("privateer", .public), ("presence", .public), ("a_=@,.;-", .public),
            ("private-x", .private), ("private-encrypted-x", .private), ("presence-chat", .presence),
        ])
    func kind(name: String, kind: ChannelName.Kind) { #expect(ChannelName(name)?.kind == kind) }

    @Test(
        "An illegal channel name is refused",
        arguments: ["", "a b", "a/b", "a+", "#", "a:b", "é", String(repeating: "a", count: 201)])
    func illegal(name: String) { #expect(ChannelName(name) == nil) }

    @Test("A socket id reads back as itself")
    func socketID() {
        let id = SocketID.random()
        #expect(SocketID(id.description) == id)
        #expect(SocketID.isWellFormed(id.description))
    }

    @Test("Text that is no socket id is refused", arguments: ["", "1", "1.", ".1", "1.2.3", "+1.2", "1.2:private-x"])
    func malformedSocketID(text: String) {
        #expect(SocketID(text) == nil)
        #expect(!SocketID.isWellFormed(text))
    }

    @Test("Protocols 5 to 7 are served", arguments: ["5", "6", "7"])
    func handshake(version: String) throws {
        try Handshake.check(path: "/app/k", protocolVersion: version, appKey: "k")
    }

    @Test(
        "A bad URL gets the code for its fault",
        arguments: [
            ("/app/other", "7", 4001), ("/app/", "7", 4005), ("/app/k/x", "7", 4005), ("/app/k", "seven", 4006),
            ("/app/k", "4", 4007), ("/app/k", "8", 4007), ("/app/k", nil, 4008),
        ] as [(String, String?, Int)])
    func badHandshake(path: String, version: String?, code: Int) {
        let error = #expect(throws: PusherError.self) {
            try Handshake.check(path: path, protocolVersion: version, appKey: "k")
        }
        #expect(error?.code?.rawValue == code)
    }

    @Test("A presence channel is its room's, or else a place of its own")
    func places() throws {
        let rooms = PusherSettings.example.channels
        #expect(rooms.roster(of: .named("presence-chat")) == .room(.lobby))
        #expect(rooms.roster(of: .named("presence-room-gig")) == .room(try #require(RoomName("gig"))))
        // The lobby has names of its own, so the template does not give it a second channel.
        #expect(rooms.roster(of: .named("presence-room-lobby")) == .door(DoorAddress(.pusher, "presence-room-lobby")))
    }

    @Test("Only this door's own places have a presence channel")
    func presenceChannels() {
        let rooms = PusherSettings.example.channels
        #expect(rooms.presenceChannel(of: .room(.lobby)) == .named("presence-chat"))
        #expect(rooms.presenceChannel(of: .door(DoorAddress(.pusher, "presence-x"))) == .named("presence-x"))
        #expect(rooms.presenceChannel(of: .door(DoorAddress(.socketio, "presence-x"))) == nil)
        #expect(rooms.presenceChannel(of: .door(DoorAddress(.pusher, "presence-chat"))) == nil)
    }

    @Test("A named room keeps a channel that the template would give to another")
    func contestedChannel() throws {
        let rooms = PusherSettings.example(template: PusherRoom(presence: NameTemplate("presence-{room}"))).channels
        #expect(rooms.channel(.presence, of: .lobby) == .named("presence-chat"))
        #expect(rooms.channel(.presence, of: try #require(RoomName("chat"))) == nil)
    }

    @Test(
        "An event is a signal only under its name and on its channel",
        arguments: [
            ("likes", "like", .like), ("presence-chat", "client-location", .location), ("presence-chat", "like", nil),
            ("likes", "client-reaction", nil), ("presence-team", "client-reaction", nil),
        ] as [(String, String, Signal.Kind?)])
    func meaning(channel: String, name: String, kind: Signal.Kind?) throws {
        #expect(PusherSettings.example.channels.signal(named: name, on: .named(channel)) == kind)
    }
}
