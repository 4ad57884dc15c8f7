import MQTT

/// Finds out whether all of a load's retained messages came, over one or more passes.
///
/// A broker may drop what it cannot queue, or stop at a limit, and tell nobody. Where it numbers messages before it drops
/// them, a pass with no gap is whole. Messages without such numbers are believed when another pass brings the same ones.
/// That does not show a limit, so a longer replay must have been seen too, with nothing in it that the passes lacked.
struct LoadProof {
    enum Verdict: Equatable {
        case whole, doubtful
        /// Whole, if this node is seen to replay more than it did.
        case needsLongerReplay(node: Int)
    }

    /// No broker stops or pauses a replay sooner.
    static let belowAnyLimit = 50
    /// A message that expires sooner than this may rightly be missing from the next pass.
    private static let longestLoad = 60

    private(set) var passes = 0
    private let trustsNumbers: Bool
    private let safeCount: Int
    private var hasGap = false
    /// The hashes of topics that came without a number.
    private var seen: Set<Int> = []
    private var new: [Int] = []
    /// Those of them that should come in every pass.
    private var lasting: Set<Int> = []
    private var missing: Set<Int> = []
    private var longest = (count: 0, node: 0)

    init(trustsNumbers: Bool, onePassProvesFewerThan safeCount: Int) {
        self.trustsNumbers = trustsNumbers
        self.safeCount = safeCount
    }

    /// For a proof that has failed.
    var mayHavePaused: Bool { passes > 1 && seen.count >= Self.belowAnyLimit - 1 }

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
        guard message.id == 0 || !trustsNumbers else { return }
        let hash = message.content.topic.hashValue
        if seen.insert(hash).inserted { new.append(hash) }
        missing.remove(hash)
        // A full queue cuts each pass at another place, and the shorter one has nothing new.
        if message.content.expiry ?? .max > Self.longestLoad { lasting.insert(hash) }
    }

    /// For a topic of the longer replay.
    mutating func measured(_ topic: String, wasAskedFor: (String) -> Bool) {
        if !seen.contains(topic.hashValue), wasAskedFor(topic) { new.append(topic.hashValue) }
    }

    /// What was `heardLive` meanwhile may rightly be new or missing.
    func verdict(heardLive: Set<Int>, longestReplay: Int) -> Verdict {
        let isRepeated = passes > 1 && new.allSatisfy(heardLive.contains) && missing.isSubset(of: heardLive)
        guard !hasGap, seen.count < safeCount || isRepeated else { return .doubtful }
        guard longest.count >= max(Self.belowAnyLimit, longestReplay) else { return .whole }
        return .needsLongerReplay(node: longest.node)
    }
}
