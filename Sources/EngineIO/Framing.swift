import Crypto
import Text

/// How one session's packets are written: one to a WebSocket message, or several to the body of a poll.
struct Framing {
    private static let separator: UInt8 = 0x1E

    let generation: Generation

    func frame(_ packet: EnginePacket) -> EngineMessage {
        if case .message(.binary(let data)) = packet { return .binary(data) }
        var text = Bytes()
        text.reserveCapacity(packet.size + 1)
        write(packet, to: &text)
        return .text(text)
    }

    func packet(inFrame frame: EngineMessage) throws(SessionEnd) -> EnginePacket {
        switch frame {
        case .text(let text): try read(text[...])
        case .binary: .message(frame)
        }
    }

    func payload(_ packets: [EnginePacket]) -> Bytes {
        var body = Bytes()
        for packet in packets {
            if !body.isEmpty { body.append(Self.separator) }
            write(packet, to: &body)
        }
        return body
    }

    func packets(inPayload body: Bytes) throws(SessionEnd) -> [EnginePacket] {
        guard body.text != nil else { throw .violation("a payload is not UTF-8") }
        var packets: [EnginePacket] = []
        var start = 0
        while start <= body.count {
            let end = body[start...].firstIndex(of: Self.separator) ?? body.count
            packets.append(try read(body[start..<end]))
            start = end + 1
        }
        return packets
    }

    private func write(_ packet: EnginePacket, to text: inout Bytes) {
        let (type, data): (Unicode.Scalar, Bytes) =
            switch packet {
            case .open(let data): ("0", data)
            case .close: ("1", [])
            case .ping(let data): ("2", data)
            case .pong(let data): ("3", data)
            case .message(.text(let data)): ("4", data)
            case .message(.binary(let data)): ("b", Bytes(data.base64))
            case .upgrade: ("5", [])
            case .noop: ("6", [])
            }
        text.append(UInt8(ascii: type))
        text += data
    }

    private func read(_ text: ArraySlice<UInt8>) throws(SessionEnd) -> EnginePacket {
        guard let type = text.first else { throw .violation("an Engine.IO packet is empty") }
        let data = Bytes(text.dropFirst())
        switch type {
        case "0": return .open(data)
        case "1": return .close
        case "2": return .ping(data)
        case "3": return .pong(data)
        case "4": return .message(.text(data))
        case "5": return .upgrade
        case "6": return .noop
        case "b":
            guard let binary = data.text.flatMap(Bytes.init(base64:)) else {
                throw .violation("a binary packet is not base64")
            }
            return .message(.binary(binary))
        default: throw .violation("an Engine.IO packet has an unknown type")
        }
    }
}
