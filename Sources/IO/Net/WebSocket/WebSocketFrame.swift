import Crypto
import Text

/// Outgoing frames of RFC 6455, never fragmented.
enum WebSocketFrame {
    enum Opcode: UInt8 {
        case text = 1
        case binary = 2
        case close = 8
        case ping = 9
        case pong = 10
    }

    /// Only a client gives a `mask`.
    static func lay(_ opcode: Opcode, _ payload: Bytes, mask: Bytes? = nil, in buffer: inout Bytes) {
        layHeader(opcode, payloadSize: payload.count, isMasked: mask != nil, in: &buffer)
        guard let mask else {
            buffer += payload
            return
        }
        buffer += mask + payload.enumerated().map { $1 ^ mask[$0 & 3] }
    }

    static func layHeader(_ opcode: Opcode, payloadSize size: Int, isMasked: Bool = false, in buffer: inout Bytes) {
        let lengthBytes = extendedLengthSize(of: size)
        buffer.append(0x80 | opcode.rawValue)
        buffer.append((isMasked ? 0x80 : 0) | (lengthBytes == 0 ? UInt8(size) : lengthBytes == 2 ? 126 : 127))
        for place in (0..<lengthBytes).reversed() { buffer.append(UInt8(truncatingIfNeeded: size >> (8 * place))) }
    }

    static func extendedLengthSize(of length: Int) -> Int { length < 126 ? 0 : length <= 0xFFFF ? 2 : 8 }

    static func closePayload(code: Int, reason: String) -> Bytes {
        var reason = Bytes(reason.utf8.prefix(123))
        while reason.text == nil { reason.removeLast() }
        return [UInt8(truncatingIfNeeded: code >> 8), UInt8(truncatingIfNeeded: code)] + reason
    }

    /// The `Sec-WebSocket-Accept` that answers a `Sec-WebSocket-Key`.
    static func acceptance(of key: String) -> String {
        Digest.sha1(Bytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")).base64
    }
}
