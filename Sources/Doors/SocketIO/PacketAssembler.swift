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

    private enum State {
        case idle
        /// Indirect, so that an idle client has no room set aside for a packet.
        indirect case awaiting(Whole, missing: Int)
    }

    private var state = State.idle

    var heldBytes: Int {
        guard case .awaiting(let whole, _) = state else { return 0 }
        let attachments = (try? whole.attachments.get()) ?? []
        return attachments.reduce(whole.packet.json.count + whole.packet.namespace.utf8.count) { $0 + $1.count }
    }

    /// Nil while attachments are missing.
    mutating func received(_ message: EngineMessage, _ limits: AppLimits) throws(SessionEnd) -> Whole? {
        switch (message, state) {
        case (.text(let text), .idle):
            let packet = try SocketPacket(parsing: text)
            var whole = Whole(packet: packet)
            if packet.attachmentCount == 0 { return whole }
            if packet.attachmentCount > Self.mostAttachments { whole.attachments = .failure(Self.tooManyAttachments) }
            return advance(to: whole, missing: packet.attachmentCount, limits)
        case (.binary(let bytes), .awaiting(var whole, let missing)):
            whole.attachments = whole.attachments.map { $0 + [bytes] }
            return advance(to: whole, missing: missing - 1, limits)
        case (.text, .awaiting): throw .violation("a packet came in place of an attachment")
        case (.binary, .idle): throw .violation("an attachment came that no packet announced")
        }
    }

    private mutating func advance(to partial: Whole, missing: Int, _ limits: AppLimits) -> Whole? {
        var whole = partial
        whole.dropContent(over: limits)
        state = missing == 0 ? .idle : .awaiting(whole, missing: missing)
        return missing == 0 ? whole : nil
    }
}

extension PacketAssembler.Whole {
    fileprivate mutating func dropContent(over limits: AppLimits) {
        do {
            try limits.check(size: attachments.get().reduce(packet.json.count) { $0 + $1.count })
        } catch {
            attachments = .failure(error)
            packet.json = []
        }
    }
}
