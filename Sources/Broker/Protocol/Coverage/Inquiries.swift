import Containers
import MQTT
import Rooms
import Text

/// What must be asked for by name before it is taken for gone, since a replay may have been cut short without a sign.
final class Inquiries {
    struct Question {
        let filters: [String]
        let answered: () -> Void
    }

    private struct Batch {
        var topics: [ExactText] = []
        var questions: [Question] = []
        /// Something has come by name that the round should have brought.
        var hasFoundUnreplayed = false

        var filters: [String] { Set(topics + questions.flatMap(\.filters).map(ExactText.init)).map(\.text) }
    }

    private static let largestBatch = 256
    private static let mostLookedAt = 4096

    /// The retained topics that have come since the round began, and those that were known before it and have not.
    private var heard: Set<ExactText> = []
    private var unheard: Set<ExactText> = []
    private var questions = Queue<Question>()

    private let session: Session
    /// Those that the round has loaded or will, and that have been heard ever since.
    private var scopes: Set<Scope> = []
    /// The one that is being asked for.
    private var batch: Batch?
    private var hasSampled = false

    init(_ session: Session) { self.session = session }

    var hasUnheard: Bool { !unheard.isEmpty }
    var isEmpty: Bool { unheard.isEmpty && questions.isEmpty }

    /// One batch is asked for before the round is called whole, and the rest before anything is removed.
    var needsSample: Bool { hasUnheard && !hasSampled }

    func roundStarted(for scopes: Set<Scope>) {
        if heard.count > unheard.count { swap(&heard, &unheard) }
        unheard.formUnion(heard)
        heard = []
        self.scopes = scopes
        batch = nil
        hasSampled = false
    }

    func stoppedHearing(_ dropped: [Scope]) { scopes.subtract(dropped) }

    func note(_ message: Publication, isReplay: Bool) {
        guard message.isRetained, !session.method.provesAbsence else { return }
        let topic = ExactText(message.topic)
        if isReplay, batch != nil, !heard.contains(topic), isOfRound(message.topic) { batch?.hasFoundUnreplayed = true }
        unheard.remove(topic)
        if message.isDeletion { heard.remove(topic) } else { heard.insert(topic) }
    }

    func add(_ question: Question) { questions.append(question) }

    /// Whoever asked has lost the lead with the connection.
    func connectionLost() {
        questions = Queue()
        batch = nil
    }

    /// Gives the filters to ask for. A topic that the round was not meant to bring is forgotten.
    func startBatch() -> [String] {
        var next = Batch()
        var strays: [ExactText] = []
        for topic in unheard.prefix(Self.mostLookedAt) where next.topics.count < Self.largestBatch {
            if isOfRound(topic.text) { next.topics.append(topic) } else { strays.append(topic) }
        }
        unheard.subtract(strays)
        next.questions = Array(questions.prefix(Self.largestBatch / 4))
        let filters = next.filters
        batch = filters.isEmpty ? nil : next
        return filters
    }

    /// Gives what the batch shows of the round, or nil if another has begun since.
    func finishBatch(loaded outcome: LoadOutcome) -> LoadOutcome? {
        guard let batch = batch.take() else { return nil }
        hasSampled = true
        if batch.hasFoundUnreplayed { session.method.suspectPause() }
        // Such a batch may itself have been cut, so the rest of it is asked for again.
        guard outcome != .short, !batch.hasFoundUnreplayed else { return .short }
        unheard.subtract(batch.topics)
        for question in batch.questions {
            _ = questions.popFirst()
            // After the hub has been told of what came.
            session.upkeep.local.later(question.answered)
        }
        return outcome
    }

    private func isOfRound(_ topic: String) -> Bool {
        let topics = session.topics
        if scopes.contains(.everything) { return topics.retainedState.joined().contains(where: topic.matches(filter:)) }
        return topics.common.contains(where: topic.matches(filter:))
            || topics.scopes(of: topic).contains(where: scopes.contains)
    }
}
