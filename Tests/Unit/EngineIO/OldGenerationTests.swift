import Net
import Testing
import Text

@testable import EngineIO

@Suite struct OldGenerationTests {
    let timing = EngineTiming(pingInterval: 25, pingTimeout: 20)
    let echo = EnginePacket.message(.text(Bytes(#"20["echo","é👍"]"#)))
    let binary = EnginePacket.message(.binary([1, 2]))

    @Test("Each payload form has its own idea of a packet's length")
    func lengths() throws {
        let plain = Bytes(#"420["echo","é👍"]"#)
        let twice = Bytes("20:420[\"echo\",\"Ã©ð\u{9F}\u{91}\u{8D}\"]")
        let framing = Framing(generation: .v3)
        #expect(framing.payload([echo, binary], as: .counted) == Bytes("17:") + plain + Bytes("6:b4AQI="))
        #expect(framing.payload([echo], as: .binary) == [0, 2, 0, 0xFF] + plain)
        #expect(framing.payload([binary], as: .binary) == [1, 3, 0xFF, 4, 1, 2])
        #expect(Framing(generation: .v2).payload([echo], as: .counted) == twice)
        #expect(try framing.packets(inPayload: twice, as: .counted) == [echo])
    }

    @Test("Only Engine.IO 2 encodes twice on a WebSocket, and both old ones type their binary frames")
    func frames() throws {
        #expect(try Framing(generation: .v2).packet(inFrame: .text(Bytes("4Ã©"))) == .message(.text(Bytes("é"))))
        #expect(try Framing(generation: .v3).packet(inFrame: .text(Bytes("4Ã©"))) == .message(.text(Bytes("Ã©"))))
        #expect(Framing(generation: .v3).frame(binary) == .binary([4, 1, 2]))
    }

    @Test(
        "A malformed payload is refused",
        arguments: ["", "4a", ":4", "0:", "3:4a", "2:4🎉", "2:4a1", "-1:4", "99999999999999999999:4", "5:bAQI="].map {
            (PayloadForm.counted, Bytes($0))
        }
            + ([
                [], [0], [2, 1, 255, 52], [0, 255], [0, 2, 255, 52], [0, 10, 255], [1, 0, 255], [1, 1, 255, 2],
                [0, 2, 255, 52, 0xC3], [0] + Bytes(repeating: 9, count: 30) + [255],
            ] as [Bytes]).map { (PayloadForm.binary, $0) })
    func malformed(form: PayloadForm, body: Bytes) {
        #expect(throws: SessionEnd.self) { try Framing(generation: .v3).packets(inPayload: body, as: form) }
    }

    @Test("Any packets survive every old framing", arguments: [Generation.v2, .v3], 0..<10)
    func roundTrip(generation: Generation, seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        let framing = Framing(generation: generation)
        let packets: [EnginePacket] = (0..<random.number(1...60)).map { _ in
            let data = Bytes(random.awkwardText(length: 0...12))
            return random.pick([.ping(data), .message(.text(data)), .message(.binary(data)), .noop])
        }
        for form in [PayloadForm.counted, .binary] {
            #expect(try framing.packets(inPayload: framing.payload(packets, as: form), as: form) == packets)
        }
        #expect(try packets.map { try framing.packet(inFrame: framing.frame($0)) } == packets)
    }

    @Test(
        "The handshake decides how polls are answered",
        arguments: [(Generation.v2, "", true), (.v2, "b64=1", false), (.v3, "t=1", true), (.v3, "", false)])
    func replies(generation: Generation, query: String, isBinary: Bool) {
        let request = HTTPRequest(method: "GET", target: "/?" + query, headers: HTTPHeaders())
        let body = Dialect(generation, handshake: request).response([.noop]).body
        #expect(body == (isBinary ? [0, 1, 0xFF, 0x36] : Bytes("1:6")))
    }

    @Test("An old client is answered and never pinged, and any packet keeps it alive")
    func heartbeat() {
        var session = EngineSession(.v3, at: 0, timing)
        #expect(session.received(.ping(), at: 25, timing) == [.write(.pong())])
        #expect(session.timePassed(to: 68, timing) == [])
        _ = session.received(echo, at: 68, timing)
        #expect(session.timePassed(to: 111, timing) == [])
        #expect(session.timePassed(to: 113, timing) == [.end(.pingTimeout)])
    }

    @Test(
        "What no client sends as its origin cannot be listed",
        arguments: ["*", "example.com", "https://", "https://example.com/", "https://*.example.com"])
    func origins(text: String) { #expect(AllowedOrigins.origin(from: text) == nil) }
}
