import MQTT
import Text
import Time

/// What the parts that subscribe and load have in common.
final class Session {
    let topics: Topics
    let runs: RunTable
    let decisions: Decisions
    let upkeep: Upkeep
    var guarantees = BrokerGuarantees.all { didSet { chooseMethod() } }
    private(set) var method: any ReplayMethod = NumberedReplay()
    /// How many of the broker's nodes each load asks. Some replay only what was retained through themselves.
    var nodeCount = 1
    /// Two of them have been seen to replay different topics.
    var nodesDiffer = false
    /// Those that have failed since the round began.
    var nodesOutOfReach: Set<Int> = []
    /// The topics of the heartbeats that have been replayed since then.
    var replayedHeartbeats: Set<String> = []
    /// How many messages of any kind have been replayed since the round began.
    var replayedCount = 0
    private var lastFence = 0

    init(topics: Topics, runs: RunTable, decisions: Decisions, upkeep: Upkeep) {
        self.topics = topics
        self.runs = runs
        self.decisions = decisions
        self.upkeep = upkeep
    }

    var now: Seconds { upkeep.now }

    /// The online runs whose heartbeat this round has brought, and so their claims too.
    var replayedRuns: Set<RunID> { Set(runs.online.filter { replayedHeartbeats.contains(topics.heartbeat($0)) }) }

    private func chooseMethod() {
        if guarantees.numbersPackets, guarantees.replaysInOrder {
            method = NumberedReplay()
        } else {
            method = UnnumberedReplay(isInOrder: guarantees.replaysInOrder, session: self)
        }
    }

    func roundStarted() {
        nodesOutOfReach = []
        replayedHeartbeats = []
        replayedCount = 0
    }

    func nextFence() -> Int {
        lastFence += 1
        return lastFence
    }

    func fences(_ number: Int, qos levels: [Int]) -> [Publication] {
        guard let run = runs.own else { return [] }
        return levels.map { qos in
            var fence = Publication(topics.fence(run), Bytes(String(number)))
            fence.qos = qos
            return fence.with("qos", String(qos))
        }
    }

    /// Nil for anything but a fence of ours. A broker with upgrade_outgoing_qos delivers both kinds at QoS 1.
    func fence(in message: Publication) -> (number: Int, isQuick: Bool)? {
        guard !message.isRetained, let run = runs.own, message.topic.isExactly(topics.fence(run)) else { return nil }
        return message.payload.text.flatMap { Int($0) }.map { ($0, message[property: "qos"] == "0") }
    }
}
