/// The packets that wait for a client's next poll.
struct PollQueue {
    /// What a packet costs beyond its data, so that many empty ones also fill a queue.
    static let overhead = 48

    private var packets: ArraySlice<EnginePacket> = []
    private(set) var bytes = 0

    var isEmpty: Bool { packets.isEmpty }

    mutating func append(_ packet: EnginePacket) {
        if packet == .ping() || packet == .pong(), packet != packets.first {
            // Behind a backlog a heartbeat would come too late, and end a session that is alive.
            packets.insert(packet, at: packets.startIndex)
        } else {
            packets.append(packet)
        }
        bytes += packet.size + Self.overhead
    }

    mutating func take(atMost limit: Int) -> [EnginePacket] {
        let taken = Array(packets.prefix(limit))
        packets = taken.count == packets.count ? [] : packets.dropFirst(taken.count)
        bytes -= taken.reduce(0) { $0 + $1.size + Self.overhead }
        // A slice keeps what was dropped from it alive, uncounted.
        if packets.startIndex > packets.count { packets = Array(packets)[...] }
        return taken
    }
}
