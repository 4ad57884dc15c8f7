import EngineIO
import JSON
import Signals
import Testing
import Text
import Time

@testable import SocketIO

@Suite struct NamespaceSessionTests {
    /// A client that has entered the main namespace.
    struct Conversation {
        var limits = AppLimits()
        var session: NamespaceSession<String>

        init(dialect: Dialect = .current, _ narrow: (inout AppLimits) -> Void = { _ in }) {
            narrow(&limits)
            session = NamespaceSession(dialect: dialect, limits: limits)
            session.entered("/", as: "main")
        }

        mutating func says(_ text: String, at now: Seconds = 0) throws -> NamespaceSession<String>.Action {
            try session.received(.text(Bytes(text)), at: now, limits)
        }

        mutating func attaches(_ bytes: Bytes) throws -> NamespaceSession<String>.Action {
            try session.received(.binary(bytes), at: 0, limits)
        }
    }

    @Test("Each namespace has its own socket, and is left without the others")
    func namespaces() throws {
        var client = Conversation()
        let like = try #require(SocketEvent("like", Arguments([])))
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

    @Test("An old client gives its token in the namespace's query, and may ask twice")
    func oldClient() throws {
        var client = Conversation(dialect: .old)
        #expect(try client.says("0/a?x=1&token=t%2E") == .connect(namespace: "/a", auth: ["token": "t."]))
        for again in ["0", "0/", "0/?x=1,"] { #expect(try client.says(again) == .ignore) }
    }

    @Test("An event is delivered with its last attachment")
    func attachments() throws {
        var client = Conversation()
        let event = try #require(SocketEvent("a", Arguments(attachment: [1])))
        #expect(try client.says(#"51-4["a",{"_placeholder":true,"num":0}]"#) == .ignore)
        #expect(try client.attaches([1]) == .deliver(event, to: "main", ackID: 4))
        #expect(throws: SessionEnd.violation("an attachment came that no packet announced")) { try client.attaches([]) }
        _ = try client.says(#"51-["a"]"#)
        #expect(throws: SessionEnd.violation("a packet came in place of an attachment")) { try client.says("1") }
    }

    @Test(
        "Unusable attachments cost their event alone",
        arguments: [
            (#"511-1["a"]"#, 11, 1, "an event may have at most 10 attachments"),
            (#"53-1["a"]"#, 3, 40_000, "the payload is larger than 65536 bytes"),
            (#"51-1["a",[{"_placeholder":true,"num":1}]]"#, 1, 1, "a placeholder stands for no attachment"),
            (#"51-1["a",{"_placeholder":1,"num":0}]"#, 1, 1, "a placeholder stands for no attachment"),
        ])
    func unusableAttachments(text: String, count: Int, size: Int, cause: String) throws {
        var client = Conversation()
        let attachment = Bytes(repeating: 0, count: size)
        #expect(try client.says(text) == .ignore)
        for _ in 1..<count { #expect(try client.attaches(attachment) == .ignore) }
        let refusal = Refusal(cause, cause: cause.contains("larger") ? .tooLarge : .invalid)
        #expect(try client.attaches(attachment) == .refuseEvent(from: "main", ackID: 1, refusal))
        #expect(try client.says("1") == .disconnect("main"))
    }

    @Test("Passing a limit costs one packet")
    func limits() throws {
        var client = Conversation { ($0.payloadSize, $0.jsonDepth, $0.subscriptions) = (16, 2, 1) }
        #expect(
            try client.says(#"21["reaction","long enough"]"#)
                == .refuseEvent(
                    from: "main", ackID: 1, Refusal("the payload is larger than 16 bytes", cause: .tooLarge)))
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
        let heard = NamespaceSession.Action.deliver(
            try #require(SocketEvent("like", Arguments([]))), to: "main", ackID: nil)
        for _ in 0..<2 { #expect(try client.says(#"2["like"]"#) == heard) }
        #expect(
            try client.says(#"2["like"]"#)
                == .refuseEvent(from: "main", ackID: nil, Refusal("more than 2 messages a second")))
        #expect(try client.says(#"2["like"]"#, at: 0.5) == heard)
    }
}
