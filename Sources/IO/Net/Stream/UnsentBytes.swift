/// The account of what all streams have yet to write, which keeps its memory under `limits.total_send_queue`.
final class UnsentBytes {
    /// Streams that are not behind wait for us, not we for them, so they go only when this much more is held.
    private static let leeway = 64 << 20

    /// A broadcast counts for each of its readers.
    private(set) var bytes = 0
    /// A broadcast counts once.
    private var memory = 0
    private var streams: [ObjectIdentifier: Stream] = [:]
    private var isAboutToShed = false
    private unowned let network: Network

    init(of network: Network) { self.network = network }

    func track(_ stream: Stream) { streams[ObjectIdentifier(stream)] = stream }

    func forget(_ stream: Stream) { streams[ObjectIdentifier(stream)] = nil }

    func changed(bytes: Int, memory: Int) {
        self.bytes += bytes
        self.memory += memory
        guard memory > 0, self.memory > network.limits.totalSendQueue, !isAboutToShed else { return }
        isAboutToShed = true
        network.loop.atEndOfTurn { [network] in network.unsent.shed() }
    }

    private func shed() {
        isAboutToShed = false
        let limit = network.limits.totalSendQueue
        let longestFirst = streams.values.sorted { $0.backlogSize > $1.backlogSize }
        for stream in longestFirst where stream.isBehind && memory > limit { dismiss(stream) }
        for stream in longestFirst where stream.backlogSize > 0 && memory > limit + Self.leeway { dismiss(stream) }
    }

    private func dismiss(_ stream: Stream) {
        network.slowReaders.add()
        network.log.warning(
            "disconnected \(stream.peer), which had the most unread when all clients together passed "
                + "limits.total_send_queue (\(network.limits.totalSendQueue) bytes)")
        stream.abort("the gateway's send queues are full")
    }
}
