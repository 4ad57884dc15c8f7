import Testing
import Text

@testable import EngineIO

@Suite struct EngineFramingTests {
    let framing = Framing(generation: .v4)

    @Test("A payload joins its packets with the record separator, and writes binary as base64")
    func payload() throws {
        let packets: [EnginePacket] = [.message(.text(Bytes("é👍"))), .ping(), .message(.binary([1, 2])), .noop]
        let body = Bytes("4é👍\u{1E}2\u{1E}bAQI=\u{1E}6")
        #expect(framing.payload(packets, as: .separated) == body)
        #expect(try framing.packets(inPayload: body, as: .separated) == packets)
    }

    @Test("A binary message is a bare binary frame")
    func binaryFrame() throws {
        #expect(framing.frame(.message(.binary([1, 2]))) == .binary([1, 2]))
        #expect(try framing.packet(inFrame: .binary([1, 2])) == .message(.binary([1, 2])))
    }

    @Test(
        "A malformed payload is refused with its cause",
        arguments: [
            (Bytes(), "an Engine.IO packet is empty"),
            (Bytes("4a\u{1E}"), "an Engine.IO packet is empty"),
            (Bytes("\u{1E}4a"), "an Engine.IO packet is empty"),
            (Bytes("abc"), "an Engine.IO packet has an unknown type"),
            (Bytes("7"), "an Engine.IO packet has an unknown type"),
            (Bytes("b*"), "a binary packet is not base64"),
            ([0x34, 0xC3], "a payload is not UTF-8"),
        ])
    func malformed(body: Bytes, cause: String) {
        #expect(throws: SessionEnd.violation(cause)) { try framing.packets(inPayload: body, as: .separated) }
    }

    @Test("Any packets survive both transports", arguments: 0..<20)
    func roundTrip(seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        let packets: [EnginePacket] = (0..<random.number(1...60)).map { _ in
            let data = Bytes(random.awkwardText(length: 0...8))
            return random.pick([
                .open(data), .close, .ping(data), .pong(data), .message(.text(data)), .message(.binary(data)), .upgrade,
                .noop,
            ])
        }
        #expect(try framing.packets(inPayload: framing.payload(packets, as: .separated), as: .separated) == packets)
        #expect(try packets.map { try framing.packet(inFrame: framing.frame($0)) } == packets)
    }

    @Test("A session id is read back from its text, and from no shorter one")
    func sessionID() {
        let id = SessionID.random()
        #expect(SessionID(id.text) == id)
        #expect(SessionID(String(id.text.dropLast(2))) == nil)
        #expect(SessionID.random() != id)
    }
}
