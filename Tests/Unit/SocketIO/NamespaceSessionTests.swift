import EngineIO
import JSON
import Signals
import Testing
import Text

@testable import SocketIO

@Suite struct NamespaceSessionTests {
    /// A client that has entered the main namespace.
    struct Conversation {
        var limits = AppLimits()
        var session: NamespaceSession<String>

        init(_ narrow: (inout AppLimits) -> Void = { _ in }) {
            narrow(&limits)
            session = NamespaceSession(limits: limits)
            session.entered("/", as: "main")
        }

        mutating func says(_ text: String, at now: Seconds = 0) throws -> NamespaceSession<String>.Action {
            try session.received(SocketPacket(parsing: Bytes(text)), at: now, limits)
        }
    }

    @Test("Each namespace has its own socket, and is left without the others")
    func namespaces() throws {
        var client = Conversation()
        let like = try #require(SocketEvent("like", []))
        #expect(try client.says(#"0/a,{"token":"t"}"#) == .connect(namespace: "/a", auth: ["token": "t"]))
        client.session.entered("/a", as: "a")
        #expect(try client.says(#"2/a,3["like"]"#) == .deliver(like, to: "a", ackID: 3))
        #expect(try client.says("1/a,") == .disconnect("a"))
        #expect(try client.says("1/a,") == .ignore)
        #expect(try client.says(#"2["like"]"#) == .deliver(like, to: "main", ackID: nil))
        #expect(client.session.ended() == ["main"])
    }

    @Test(
        "What no client library sends ends the session",
        arguments: [
            "0", "0/a,[]", "0/a,7", #"2/a,["like"]"#, "2", "2{}", "2[]", "2[null]", #"2abc["like"]"#, #"2["like""#,
            #"2["disconnect"]"#, "4{}",
        ])
    func violations(text: String) {
        var client = Conversation()
        #expect(throws: SessionEnd.self) { try client.says(text) }
    }

    @Test("Passing a limit costs one packet")
    func limits() throws {
        var client = Conversation { ($0.payloadSize, $0.jsonDepth, $0.subscriptions) = (16, 2, 1) }
        #expect(
            try client.says(#"21["reaction","long enough"]"#)
                == .refuseEvent(from: "main", ackID: 1, Refusal("the payload is larger than 16 bytes")))
        #expect(
            try client.says(#"2["like",[[]]]"#)
                == .refuseEvent(from: "main", ackID: nil, Refusal("JSON is nested more than 2 deep")))
        #expect(
            try client.says("0/a,")
                == .refuseConnect(namespace: "/a", Refusal("a connection may enter at most 1 namespaces")))
    }

    @Test("A client that sends too fast is heard again once it slows down")
    func rate() throws {
        var client = Conversation { $0.messagesPerSecond = 2 }
        let heard = NamespaceSession.Action.deliver(try #require(SocketEvent("like", [])), to: "main", ackID: nil)
        for _ in 0..<2 { #expect(try client.says(#"2["like"]"#) == heard) }
        #expect(
            try client.says(#"2["like"]"#)
                == .refuseEvent(from: "main", ackID: nil, Refusal("more than 2 messages a second")))
        #expect(try client.says(#"2["like"]"#, at: 0.5) == heard)
    }
}
