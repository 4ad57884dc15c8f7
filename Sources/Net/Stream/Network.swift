import Telemetry
import Text

/// What a process's streams share: the limits, one read buffer, and the account of unsent bytes.
package final class Network {
    package let loop: EventLoop
    package var limits: NetLimits
    package var trustedProxies = TrustedProxies()
    let log: Log
    /// For whatever is not in a door's own fan-out, such as HTTP responses.
    let fanout: Fanout
    var readBuffer = Bytes(repeating: 0, count: Socket.readSize)
    var spareReader: WebSocketReader?
    private(set) lazy var resolver = Resolver(loop)

    package private(set) var streamCount = 0
    private var backlogs: [ObjectIdentifier: Stream] = [:]
    private var backlogBytes = 0
    let slowReaders: Counter
    let refusedConnections: Counter

    package init(loop: EventLoop, limits: NetLimits, log: Log, metrics: Metrics) {
        (self.loop, self.limits, self.log) = (loop, limits, log)
        fanout = Fanout(loop)
        slowReaders = metrics.slowReaders
        refusedConnections = metrics.counter("connections_refused", "Connections refused at the limit.")
        metrics.gauge("connections", "Open TCP connections of clients.") { [weak self] in self?.streamCount ?? 0 }
        metrics.gauge("send_queue_bytes", "Bytes that clients have yet to read.") { [weak self] in
            self?.backlogBytes ?? 0
        }
    }

    package var hasUnsentBytes: Bool { backlogBytes > 0 }

    func streamOpened() { streamCount += 1 }

    func streamClosed() { streamCount -= 1 }

    func backlog(of stream: Stream, changedBy bytes: Int) {
        backlogBytes += bytes
        backlogs[ObjectIdentifier(stream)] = stream.backlogSize > 0 ? stream : nil
        guard bytes > 0, backlogBytes > limits.totalSendQueue,
            let worst = backlogs.values.max(by: { $0.backlogSize < $1.backlogSize })
        else { return }
        slowReaders.add()
        log.warning(
            "disconnected \(worst.peer), which had the most unread when all clients together passed "
                + "limits.total_send_queue (\(limits.totalSendQueue) bytes)")
        worst.abort("the gateway's send queues are full")
    }
}

extension Metrics {
    package var slowReaders: Counter {
        counter("slow_readers", "Clients disconnected for not reading what they were sent.")
    }
}
