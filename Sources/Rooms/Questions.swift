import JSON
import MQTT
import Signals
import Text
import Time

/// Asks through the broker what this gateway cannot know, and while it leads answers the others.
package final class Questions {
    /// Below the root. No ACL that we have shipped lets a device in here.
    package static let folder = "_gateways/_ask/"

    private static let patience: Seconds = 5

    private unowned let hub: Hub
    private let waiters: Waiters<String, Bytes>
    private var answerers: [String: (JSONValue) -> JSONObject] = [:]
    private var count = 0

    init(of hub: Hub) {
        self.hub = hub
        waiters = Waiters(on: hub.scheduler)
    }

    func answer(_ name: String, with answerer: @escaping (JSONValue) -> JSONObject) { answerers[name] = answerer }

    func askLeader(_ name: String, _ question: JSONObject, then finish: @escaping (Result<JSONValue, Refusal>) -> Void)
    {
        ask(question.encoded(), on: Self.folder + name, atMost: Self.patience) { answer in
            let fields = answer.flatMap { try? JSONValue(parsing: $0, maxDepth: 512) }
            finish(
                fields.map(Result.success) ?? .failure(.unavailable("no gateway that hears every room has answered")))
        }
    }

    /// The topic is below the root. The answer is nil if none has come in time, or the broker is away.
    package func ask(
        _ payload: Bytes, on topic: String, atMost patience: Seconds, then finish: @escaping (Bytes?) -> Void
    ) {
        guard hub.standing.isReady else { return finish(nil) }
        count += 1
        var question = Publication(topic, payload)
        question.correlation = Bytes(String(count))
        waiters.add(for: String(count), atMost: patience, then: finish)
        hub.backend.ask(question)
    }

    func tick() { waiters.tick() }

    func hear(question: Publication, named name: String) {
        guard hub.standing == .leading, let answerer = answerers[name],
            let asked = try? JSONValue(parsing: question.payload)
        else { return }
        hub.backend.answer(question, with: answerer(asked).encoded())
    }

    func hear(answer: Publication) { waiters.finish(answer.correlation?.text ?? "", with: answer.payload) }
}
