import Net

/// The packets that wait for a client's next poll.
struct PollQueue {
    /// What a packet costs beyond its data, so that many empty ones also fill a queue.
    static let overhead = 48

    private var packets: ArraySlice<EnginePacket> = []
    /// Packets are numbered in a row, from this one at the front.
    private var firstNumber = 0
    /// The packets that a newer one may replace, both ways round.
    private var numbers: [ReplacementKey: Int] = [:]
    private var keys: [Int: ReplacementKey] = [:]
    private(set) var bytes = 0

    var isEmpty: Bool { packets.isEmpty }

    mutating func append(_ packet: EnginePacket, replacing key: ReplacementKey? = nil) {
        if let key, let number = numbers[key] {
            let index = packets.startIndex + number - firstNumber
            bytes += packet.size - packets[index].size
            packets[index] = packet
            return
        }
        if packet == .ping() || packet == .pong(), packet != packets.first {
            // Behind a backlog a heartbeat would come too late, and end a session that is alive.
            packets.insert(packet, at: packets.startIndex)
            firstNumber -= 1
        } else {
            let number = firstNumber + packets.count
            if let key {
                numbers[key] = number
                keys[number] = key
            }
            packets.append(packet)
        }
        bytes += packet.size + Self.overhead
    }

    /// The packet with this key stays where it is, ahead of whatever comes next.
    mutating func stopReplacing(_ key: ReplacementKey) {
        if let number = numbers.removeValue(forKey: key) { keys[number] = nil }
    }

    mutating func stopReplacing(from source: ObjectIdentifier) {
        for key in numbers.keys.filter({ $0.source == source }) { stopReplacing(key) }
    }

    mutating func take(atMost limit: Int) -> [EnginePacket] {
        let taken = Array(packets.prefix(limit))
        packets = taken.count == packets.count ? [] : packets.dropFirst(taken.count)
        for number in firstNumber..<firstNumber + taken.count where !keys.isEmpty {
            if let key = keys[number] { stopReplacing(key) }
        }
        firstNumber += taken.count
        bytes -= taken.reduce(0) { $0 + $1.size + Self.overhead }
        // A slice keeps what was dropped from it alive, uncounted.
        if packets.startIndex > packets.count { packets = Array(packets)[...] }
        return taken
    }
}
