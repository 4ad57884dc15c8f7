/// The packets that wait for a client's next poll.
struct PollQueue {
    /// What a packet costs beyond its data, so that many empty ones also fill a queue.
    static let overhead = 48

    private var packets: ArraySlice<EnginePacket> = []
    private(set) var bytes = 0

    var isEmpty: Bool { packets.isEmpty }

    mutating func append(_ packet: EnginePacket) {
        if packet == .ping() {
            // A client that is working through a backlog is alive, and must get the chance to say so.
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
