import EngineIO
import JSON
import Testing
import Text

@testable import SocketIO

@Suite struct SocketPacketTests {
    @Test("A packet is its type, a namespace unless that is the main one, an id and JSON")
    func forms() throws {
        let forms: [(String, SocketPacket)] = [
            ("0", SocketPacket(kind: .connect)),
            ("0/a,{}", SocketPacket(kind: .connect, namespace: "/a", json: Bytes("{}"))),
            ("52-/a,7[]", SocketPacket(kind: .event, attachmentCount: 2, namespace: "/a", ackID: 7, json: Bytes("[]"))),
            ("61-7[]", SocketPacket(kind: .ack, attachmentCount: 1, ackID: 7, json: Bytes("[]"))),
            ("1/a,", SocketPacket(kind: .disconnect, namespace: "/a")),
            (#"20["a,b"]"#, SocketPacket(kind: .event, ackID: 0, json: Bytes(#"["a,b"]"#))),
            ("3/7,12[]", SocketPacket(kind: .ack, namespace: "/7", ackID: 12, json: Bytes("[]"))),
        ]
        for (text, packet) in forms {
            #expect(try SocketPacket(parsing: Bytes(text)) == packet)
            #expect(packet.encoded == Bytes(text))
        }
    }

    @Test("The comma after a namespace is optional at the end", arguments: ["/", "/a"])
    func noComma(namespace: String) throws {
        #expect(try SocketPacket(parsing: Bytes("0" + namespace)) == SocketPacket(kind: .connect, namespace: namespace))
    }

    @Test(
        "A malformed packet is refused with its cause",
        arguments: [
            ("", "a Socket.IO packet is empty"),
            ("abc", "a Socket.IO packet has an unknown type"),
            ("7", "a Socket.IO packet has an unknown type"),
            (#"299999999999999999999["a"]"#, "an acknowledgement id is too long"),
            (#"5["a"]"#, "a binary packet does not count its attachments"),
            (#"51["a"]"#, "a binary packet does not count its attachments"),
            (#"599999999999999999999-["a"]"#, "a binary packet does not count its attachments"),
        ])
    func malformed(text: String, cause: String) {
        #expect(throws: SessionEnd.violation(cause)) { try SocketPacket(parsing: Bytes(text)) }
    }

    @Test("Any packet is read back as it was written", arguments: 0..<50)
    func roundTrip(seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        let packet = SocketPacket(
            kind: random.pick(SocketPacket.Kind.allCases),
            namespace: "/" + random.awkwardText(length: 0...3).replacingBytes(of: ",", with: ""),
            ackID: random.chance(0.5) ? random.number(0...1 << 40) : nil,
            json: [random.awkwardText()].json.encoded())
        #expect(try SocketPacket(parsing: packet.encoded) == packet)
    }
}
