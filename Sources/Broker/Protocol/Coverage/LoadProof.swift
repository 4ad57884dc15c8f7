import MQTT

/// Finds out whether all of a load's retained messages came, over one or more passes.
///
/// A broker may drop what it cannot queue, or stop at a limit, and tell nobody. Where it numbers messages before it drops
/// them, a pass with no gap is whole. Messages without such numbers are believed when another pass brings the same ones.
/// That does not show a limit, so a longer replay must have been seen too.
struct LoadProof {
    enum Verdict: Equatable {
        case whole, doubtful
        /// Whole, if this node is seen to replay more than it did.
        case needsLongerReplay(node: Int)
    }

    /// Fewer QoS 0 messages than this fit in Mosquitto's default queue.
    private static let safeInQueue = 1000
    /// No broker's limit is lower.
    private static let safeAnywhere = 50

    private(set) var passes = 0
    private let guarantees: BrokerGuarantees
    private var hasGap = false
    /// The hashes of topics that came without a number.
    private var seen: Set<Int> = []
    private var new: [Int] = []
    /// Those of them that do not expire, and so should come in every pass.
    private var lasting: Set<Int> = []
    private var missing: Set<Int> = []
    private var longest = (count: 0, node: 0)

    init(_ guarantees: BrokerGuarantees) { self.guarantees = guarantees }

    mutating func startPass() {
        passes += 1
        hasGap = false
        new = []
        missing = lasting
        longest = (0, 0)
    }

    mutating func noteReplay(of count: Int, by node: Int) { if count > longest.count { longest = (count, node) } }

    mutating func lostSome() { hasGap = true }

    mutating func replayed(_ message: MQTTMessage) {
        guard message.id == 0 || !guarantees.numbersPackets || !guarantees.replaysInOrder else { return }
        let hash = message.content.topic.hashValue
        if seen.insert(hash).inserted { new.append(hash) }
        missing.remove(hash)
        // A full queue cuts each pass at another place, and the shorter one has nothing new.
        if guarantees.numbersPackets, message.content.expiry == nil { lasting.insert(hash) }
    }

    /// What was `heardLive` meanwhile may rightly be new or missing.
    func verdict(heardLive: Set<Int>, longestReplay: Int) -> Verdict {
        let safe = guarantees.numbersPackets ? Self.safeInQueue : Self.safeAnywhere
        let isSurelyWhole = guarantees.replaysInOrder && seen.count < safe
        let isRepeated = passes > 1 && new.allSatisfy(heardLive.contains) && missing.isSubset(of: heardLive)
        guard !hasGap, isSurelyWhole || isRepeated else { return .doubtful }
        guard !guarantees.numbersPackets, longest.count >= max(safe, longestReplay) else { return .whole }
        return .needsLongerReplay(node: longest.node)
    }
}
