import Crypto
import Text

/// How one packet is written, alone in a WebSocket message or as a part of a payload.
struct Framing {
    /// Before Engine.IO 4, a binary message begins with its type.
    private static let messageType: UInt8 = 4

    let generation: Generation

    func frame(_ packet: EnginePacket) -> EngineMessage {
        if case .message(.binary(let data)) = packet { return .binary(binary(data)) }
        return .text(text(packet))
    }

    func packet(inFrame frame: EngineMessage) throws(SessionEnd) -> EnginePacket {
        switch frame {
        case .text(let text): try packet(inText: generation == .v2 ? text.undoubled[...] : text[...])
        case .binary(let data): try packet(inBinary: data[...])
        }
    }

    /// For a transport that carries only text.
    func text(_ packet: EnginePacket) -> Bytes { generation == .v2 ? plainText(packet).doubled : plainText(packet) }

    func plainText(_ packet: EnginePacket) -> Bytes {
        let (type, data): (String, Bytes) =
            switch packet {
            case .open(let data): ("0", data)
            case .close: ("1", [])
            case .ping(let data): ("2", data)
            case .pong(let data): ("3", data)
            case .message(.text(let data)): ("4", data)
            case .message(.binary(let data)): (base64Mark, Bytes(data.base64))
            case .upgrade: ("5", [])
            case .noop: ("6", [])
            }
        var text = Bytes()
        text.reserveCapacity(data.count + 2)
        text.append(type)
        text += data
        return text
    }

    func binary(_ data: Bytes) -> Bytes { generation == .v4 ? data : [Self.messageType] + data }

    func packet(inText text: ArraySlice<UInt8>) throws(SessionEnd) -> EnginePacket {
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
            guard text.starts(with: base64Mark.utf8) else { throw .violation("a binary packet is not a message") }
            guard let binary = Bytes(text.dropFirst(base64Mark.utf8.count)).text.flatMap(Bytes.init(base64:)) else {
                throw .violation("a binary packet is not base64")
            }
            return .message(.binary(binary))
        default: throw .violation("an Engine.IO packet has an unknown type")
        }
    }

    func packet(inBinary data: ArraySlice<UInt8>) throws(SessionEnd) -> EnginePacket {
        if generation == .v4 { return .message(.binary(Bytes(data))) }
        guard data.first == Self.messageType else { throw .violation("a binary packet is not a message") }
        return .message(.binary(Bytes(data.dropFirst())))
    }

    private var base64Mark: String { generation == .v4 ? "b" : "b4" }
}
