import Testing
import Text

@testable import Net

@Suite struct WebSocketReaderTests {
    private func frame(_ opcode: WebSocketFrame.Opcode, _ payload: Bytes) -> Bytes {
        var bytes = Bytes()
        WebSocketFrame.lay(opcode, payload, mask: [1, 2, 3, 4], in: &bytes)
        return bytes
    }

    @Test("However the bytes are cut, the messages are the same, and the reader is free exactly between them")
    func anyCut() {
        var random = SeededGenerator(seed: 4)
        let reader = WebSocketReader()
        for _ in 0..<100 {
            let payloads = (0..<3).map { _ in
                Bytes(repeating: 97, count: random.pick([0, 1, 125, 126, 65_535, 65_536]))
            }
            let frames = payloads.map { frame(.text, $0) }
            let boundaries = (1...3).map { frames.prefix($0).map(\.count).reduce(0, +) }
            var (rest, events) = (frames.flatMap { $0 }[...], [WebSocketReader.Event]())
            while !rest.isEmpty {
                let chunk = rest.prefix(random.pick([1, 2, 6, 7, 131, 5000, 70_000]))
                rest = rest.dropFirst(chunk.count)
                events += reader.read(chunk, maxMessageSize: 1 << 20)
                #expect(reader.isBetweenMessages == boundaries.contains(chunk.endIndex))
            }
            #expect(events == payloads.map(WebSocketReader.Event.text))
        }
    }

    @Test("A ping between two fragments does not free the reader")
    func fragments() {
        let reader = WebSocketReader()
        #expect(reader.read([0x01, 0x81, 0, 0, 0, 0, 97] + frame(.ping, [7]), maxMessageSize: 99) == [.ping([7])])
        #expect(!reader.isBetweenMessages)
        #expect(reader.read([0x80, 0x81, 0, 0, 0, 0, 98], maxMessageSize: 99) == [.text([97, 98])])
    }

    @Test("A close frame means the same wherever it is cut")
    func closeFrames() {
        let rows: [(Bytes, WebSocketReader.Event)] = [
            ([], .closed(code: nil)), ([3], .violated(code: 1002)), ([3, 0xED], .violated(code: 1002)),
            ([3, 0xF4], .closed(code: 1012)), ([3, 0xE8] + Bytes("é🎉 adiós"), .closed(code: 1000)),
            ([3, 0xE8, 97, 0xFF, 97], .violated(code: 1007)), ([3, 0xE8, 0xC3], .violated(code: 1007)),
        ]
        for (payload, meaning) in rows {
            let bytes = frame(.close, payload)
            for cut in bytes.indices {
                let reader = WebSocketReader()
                #expect([bytes[..<cut], bytes[cut...]].flatMap { reader.read($0, maxMessageSize: 99) } == [meaning])
            }
        }
    }

    @Test("A broken frame gives its close code")
    func violations() {
        let rows: [(Bytes, Int)] = [
            ([0x81, 0x01, 97], 1002), (frame(.text, [0xFF]), 1007),
            (frame(.binary, Bytes(repeating: 0, count: 11)), 1009),
        ]
        for (bytes, code) in rows {
            #expect(WebSocketReader().read(bytes[...], maxMessageSize: 10) == [.violated(code: code)])
        }
    }
}
