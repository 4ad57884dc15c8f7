import Containers
import MQTT
import Text

/// What must be asked for by name before it is taken for gone, since a replay may have been cut short without a sign.
final class Inquiries {
    struct Question {
        let filters: [String]
        let answered: () -> Void
    }

    struct Batch {
        var topics: [ExactText] = []
        var questions: [Question] = []

        var filters: [String] { Set(topics + questions.flatMap(\.filters).map(ExactText.init)).map(\.text) }
    }

    private static let largestBatch = 256
    private static let mostLookedAt = 4096

    /// The retained topics that have come since the round began, and those that were known before it and have not.
    private var heard: Set<ExactText> = []
    private var unheard: Set<ExactText> = []
    private var questions = Queue<Question>()

    var hasUnheard: Bool { !unheard.isEmpty }
    var isEmpty: Bool { unheard.isEmpty && questions.isEmpty }

    func roundStarted() {
        if heard.count > unheard.count { swap(&heard, &unheard) }
        unheard.formUnion(heard)
        heard = []
    }

    func hasHeard(_ topic: String) -> Bool { heard.contains(ExactText(topic)) }

    func note(retained message: Publication) {
        let topic = ExactText(message.topic)
        unheard.remove(topic)
        if message.isDeletion { heard.remove(topic) } else { heard.insert(topic) }
    }

    func add(_ question: Question) { questions.append(question) }

    /// Whoever asked has lost the lead with the connection.
    func dropQuestions() { questions = Queue() }

    /// A topic that the round was not meant to bring is forgotten.
    func nextBatch(wasAskedFor: (String) -> Bool) -> Batch {
        var batch = Batch()
        var strays: [ExactText] = []
        for topic in unheard.prefix(Self.mostLookedAt) where batch.topics.count < Self.largestBatch {
            if wasAskedFor(topic.text) { batch.topics.append(topic) } else { strays.append(topic) }
        }
        unheard.subtract(strays)
        batch.questions = Array(questions.prefix(Self.largestBatch / 4))
        return batch
    }

    /// What has not come by now is not on the broker.
    func finish(_ batch: Batch) {
        unheard.subtract(batch.topics)
        for _ in batch.questions { _ = questions.popFirst() }
    }
}
