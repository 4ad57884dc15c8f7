/// Counts the QoS 1 messages that the broker numbered for one connection and did not send.
struct PacketSequence {
    /// A dropped message can keep one of the connection's 65,535 in-flight slots for good.
    private static let tolerableLoss = 10_000

    private var last = 0
    private var lost = 0

    var needsFreshConnection: Bool { lost > Self.tolerableLoss }

    mutating func missed(before id: Int) -> Int {
        // Ids run from 1 to 65,535 and round again.
        let missed = (id - last - 1 + 65_535) % 65_535
        last = id
        lost += missed
        return missed
    }
}
