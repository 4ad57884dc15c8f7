import JSON
import MQTT
import Signals
import Time

/// Reports what was refused, in the log and on `<root>/_errors`.
final class ErrorTopic {
    private let topics: Topics
    private let runs: RunTable
    private let steps: Steps
    private var budget = RateLimit(perSecond: 10)

    init(topics: Topics, runs: RunTable, steps: Steps) {
        self.topics = topics
        self.runs = runs
        self.steps = steps
    }

    /// Of what every gateway hears and refuses, only one says so on the topic.
    func report(_ reason: Refusal, on topic: String, isHeardByAll: Bool) {
        steps.decisions.act(.notice(.refused(topic: topic, reason)))
        publish(reason, on: topic, isHeardByAll: isHeardByAll)
    }

    /// For a record that could not be kept, or a message that took effect and may be a mistake.
    func warn(_ reason: Refusal, about topic: String) {
        steps.decisions.act(.notice(.warning(topic: topic, reason)))
        publish(reason, on: topic, isHeardByAll: true)
    }

    private func publish(_ reason: Refusal, on topic: String, isHeardByAll: Bool) {
        // The first in line publishes too, because a gateway does not lead until it has loaded, and what it refuses
        // while loading would go unreported.
        guard !isHeardByAll || runs.isLeading || runs.isFirstInLine, budget.admits(at: steps.now) else { return }
        let error: JSONObject = ["topic": topic, "reason": reason.description]
        steps.decisions.act(.send(Publication(topics.errors, error.encoded()), in: nil, .queued))
    }
}
