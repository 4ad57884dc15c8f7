import Containers
import MQTT
import Time

/// One load under way: where it stands, and what it holds back.
final class Load {
    /// One stage's filters, asked of one node.
    struct Request {
        let filters: [String]
        let node: Int
        let fence: Int
        /// Its messages are only counted.
        let isMeasuring: Bool
        var fencedAt: Seconds
        var lastArrival: Seconds
        var count = 0
        /// Of its topics, in any order.
        var digest = 0
        /// Whether the QoS 0 fence has come. A broker that drops unnumbered messages of the replay drops this fence
        /// too, so its absence shows the loss.
        var hasQuickFence = false
        var hasFence = false
        /// On a broker that replays in the background: it has come to the filter that was asked for last.
        var hasSentinel = false
        /// The listening connection has heard all that happened before it.
        var isListenerLevel = false
    }

    /// Each is a set of filters, asked for once the one before has come.
    let stages: [[String]]
    let holdsPositions: Bool
    let method: any ReplayMethod
    lazy var filters = FilterSet(stages.joined())
    let finish: (LoadOutcome) -> Void
    var hear: ((Publication) -> Void)?
    var proof: LoadProof
    /// What is to be asked for next, unless a request is under way.
    var stage = 0
    var node = 0
    var request: Request?
    /// What the first node gave for this stage, and how much had been heard live before it was asked.
    var firstNode = (digest: 0, heardLive: 0)
    /// The hashes of the retained topics that were written meanwhile.
    var heardLive: Set<Int> = []
    var liveCount = 0
    var held = Queue<Publication>()
    /// A position is judged by who is present, so those of a stage that brings both go last.
    var heldPositions = Queue<Publication>()
    var isReleasing = false
    var hasSuspectedPause = false

    init(_ stages: [[String]], holdsPositions: Bool, method: any ReplayMethod, finish: @escaping (LoadOutcome) -> Void)
    {
        self.stages = stages
        self.holdsPositions = holdsPositions
        self.method = method
        proof = method.makeProof()
        self.finish = finish
    }
}
