import Net

/// The sessions that poll. They hold memory without holding a connection, so the network's limits do not see them.
final class Pollers {
    private var sockets: [SessionID: EngineSocket] = [:]
    private var tickets: [SessionID: AddressQuota.Ticket] = [:]
    private var onCaughtUp: [SessionID: [() -> Void]] = [:]
    private(set) var queuedBytes = 0

    var count: Int { sockets.count }

    func add(_ socket: EngineSocket) { sockets[socket.id] = socket }

    func hold(_ ticket: AddressQuota.Ticket?, for socket: EngineSocket) { tickets[socket.id] = ticket }

    func whenCaughtUp(_ socket: EngineSocket, _ work: @escaping () -> Void) {
        onCaughtUp[socket.id, default: []].append(work)
    }

    /// Follows each step of a polling session, which may have been its last as one.
    func record(_ socket: EngineSocket, queueGrewBy bytes: Int) {
        queuedBytes += bytes
        if bytes < 0, socket.session.queuedBytes == 0, let waiting = onCaughtUp.removeValue(forKey: socket.id) {
            for work in waiting where !socket.session.hasEnded { work() }
        }
        if !socket.session.isPolling {
            sockets[socket.id] = nil
            tickets[socket.id] = nil
        }
    }

    func dismissSlowReaders(after socket: EngineSocket, _ limits: NetLimits) {
        if socket.session.queuedBytes > limits.sendQueue { socket.close(.slowReader) }
        guard queuedBytes > limits.totalSendQueue else { return }
        // The longest queues go, not whichever grew last, and enough of them that this sort is rare.
        for slow in sockets.values.sorted(by: { $0.session.queuedBytes > $1.session.queuedBytes }) {
            guard queuedBytes > limits.totalSendQueue / 8 * 7 else { break }
            slow.close(.slowReader)
        }
    }
}
