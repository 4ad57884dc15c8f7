import Telemetry
import Text
import Time

/// What a process's streams share: the limits, the buffers, the loop's time, and the accounts of their memory.
package final class Network {
    package let loop: EventLoop
    package var limits: NetLimits {
        didSet {
            partialInput.limit = limits.totalReceiveBuffer
            addresses.limit = limits.connectionsPerAddress
        }
    }
    package var trustedProxies = TrustedProxies()
    package let partialInput: PartialInput
    package let addresses = AddressQuota()
    package private(set) var streamCount = 0

    let log: Log
    /// For whatever is not in a door's own fan-out, such as HTTP responses.
    let fanout: Fanout
    var readBuffer = Bytes(repeating: 0, count: Socket.readSize)
    var writeBuffer = Bytes()
    var spareReader: WebSocketReader?
    private(set) lazy var resolver = Resolver(loop)
    private(set) lazy var unsent = UnsentBytes(of: self)

    /// Streams that had input when the turn had no time left. Those that cost the most wait in a line of their own.
    let reads: SlicedWork
    let costlyReads: SlicedWork
    let departures: SlicedWork
    let slowReaders: Counter
    let refusedConnections: Counter
    private var connectionsSoFar = 0

    package init(loop: EventLoop, limits: NetLimits, log: Log, metrics: Metrics) {
        self.loop = loop
        self.limits = limits
        self.log = log
        fanout = Fanout(loop)
        partialInput = PartialInput(limit: limits.totalReceiveBuffer, log: log, metrics: metrics)
        addresses.limit = limits.connectionsPerAddress
        reads = SlicedWork(.requests, on: loop)
        costlyReads = SlicedWork(.requests, on: loop)
        departures = SlicedWork(.departures, on: loop)
        slowReaders = metrics.slowReaders
        refusedConnections = metrics.counter("connections_refused", "Connections refused at the limit.")
        metrics.gauge("connections", "Open TCP connections of clients.") { [weak self] in self?.streamCount ?? 0 }
        metrics.gauge("send_queue_bytes", "Bytes that clients have yet to read.") { [weak self] in
            self?.unsent.bytes ?? 0
        }
        metrics.gauge("receive_buffer_bytes", "Memory held for half-received messages.") { [partialInput] in
            partialInput.total
        }
    }

    package var hasUnsentBytes: Bool { unsent.bytes > 0 }

    var hasTimeToRead: Bool { reads.isEmpty && loop.turn.time(spentOn: .requests) < EventLoop.slice }

    func nextConnectionNumber() -> Int {
        connectionsSoFar += 1
        return connectionsSoFar
    }

    func streamOpened() { streamCount += 1 }

    func streamClosed() { streamCount -= 1 }
}

extension Metrics {
    package var slowReaders: Counter {
        counter("slow_readers", "Clients disconnected for not reading what they were sent.")
    }
}
