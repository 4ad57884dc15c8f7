import MQTT

/// How a loader asks for a replay, and how it knows that one is over and whole. It is chosen on connecting.
protocol ReplayMethod: AnyObject {
    /// Whether a topic that a whole load did not bring is surely not on the broker.
    var provesAbsence: Bool { get }
    /// Whether a replay is taken to be over when a later message has come.
    var isInOrder: Bool { get }

    func makeProof() -> LoadProof
    /// What is sent to begin a request, apart from its fences.
    func opening(for filters: [String]) -> ReadRequest
    /// What is asked for again with a fence that has not come.
    var reminder: [Subscription] { get }
    /// The filters to give up once the replay is over.
    func closing(for filters: [String]) -> [String]

    /// How many messages the broker is known to have dropped before this one.
    func missed(before message: MQTTMessage, in sequence: inout PacketSequence) -> Int
    /// Takes note of a retained message, before it is counted.
    func replayed(_ topic: String, for request: inout Load.Request)
    func progress(of request: Load.Request) -> ReplayProgress
    /// The longest replay that this broker is known to give.
    var longestReplay: Int { get set }
    /// A replay may have been given up too soon.
    func suspectPause()
}

enum ReplayProgress {
    case unanswered
    /// It has been answered, and more of it may yet come.
    case lull
    case over(hasLostSome: Bool)
}
