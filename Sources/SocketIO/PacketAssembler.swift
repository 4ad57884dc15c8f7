import EngineIO
import Signals
import Text

/// Joins a packet and the binary messages that follow it.
struct PacketAssembler {
    /// The most that the JavaScript parser accepts.
    static let mostAttachments = 10
    static let tooManyAttachments = Refusal("an event may have at most \(mostAttachments) attachments")

    struct Whole: Equatable {
        var packet: SocketPacket
        /// Those that pass a limit are counted off and dropped, so that the session can go on.
        var attachments: Result<[Bytes], Refusal> = .success([])
    }

    private var partial: Whole?
    private var missing = 0

    /// Nil while attachments are missing.
    mutating func received(_ message: EngineMessage, _ limits: AppLimits) throws(SessionEnd) -> Whole? {
        switch message {
        case .text(let text):
            guard partial == nil else { throw .violation("a packet came in place of an attachment") }
            let packet = try SocketPacket(parsing: text)
            if packet.attachmentCount == 0 { return Whole(packet: packet) }
            (partial, missing) = (Whole(packet: packet), packet.attachmentCount)
            if missing > Self.mostAttachments { partial?.attachments = .failure(Self.tooManyAttachments) }
        case .binary(let bytes):
            guard let attachments = partial?.attachments else {
                throw .violation("an attachment came that no packet announced")
            }
            partial?.attachments = attachments.map { $0 + [bytes] }
            missing -= 1
        }
        partial?.dropContent(over: limits.payloadSize)
        return missing == 0 ? partial.take() : nil
    }
}

extension PacketAssembler.Whole {
    fileprivate mutating func dropContent(over limit: Int) {
        if case .success(let held) = attachments {
            guard held.reduce(packet.json.count, { $0 + $1.count }) > limit else { return }
            attachments = .failure(Refusal("the payload is larger than \(limit) bytes"))
        }
        packet.json = []
    }
}
