import JSON
import MQTT
import Signals
import Text
import Time

/// Asks through the broker what this gateway cannot know, and while it leads answers the others.
package final class Questions {
    /// Below the root. No ACL that we have shipped lets a device in here.
    package static let folder = "_gateways/_ask/"
    /// It marks an answer that is a refusal.
    package static let refusedProperty = "refused"

    private static let patience: Seconds = 5
    /// The recorder says at once that it has heard a question, and may then have others to answer first.
    private static let patienceWithRecorder = (first: Seconds(2), rest: Seconds(30))

    private unowned let hub: Hub
    private let waiters: Waiters<String, Publication>
    private var answerers: [String: (JSONValue) -> JSONObject] = [:]
    private var count = 0

    init(of hub: Hub) {
        self.hub = hub
        waiters = Waiters(on: hub.scheduler)
    }

    func answer(_ name: String, with answerer: @escaping (JSONValue) -> JSONObject) { answerers[name] = answerer }

    func askLeader(_ name: String, _ question: JSONObject, then finish: @escaping (Result<JSONValue, Refusal>) -> Void)
    {
        ask(Publication(Self.folder + name, question.encoded()), atMost: Self.patience) { answer in
            let fields = answer.flatMap { try? JSONValue(parsing: $0.payload, maxDepth: 512) }
            finish(
                fields.map(Result.success) ?? .failure(.unavailable("no gateway that hears every room has answered")))
        }
    }

    package func askRecorder(
        _ query: JSONObject, about key: RoomUser, then finish: @escaping (Result<Bytes, Refusal>) -> Void
    ) {
        do { _ = try hub.rules.keepingOfTracks(in: key.room) } catch { return finish(.failure(error)) }
        let topic = "\(key.room)/\(RoomTopic.track)/" + TopicLevel.escape(key.user.text)
        let reason =
            hub.standing.isReady ? "no recorder has answered. Is 'gangway record' running?" : "the broker is away"
        ask(Publication(topic, query.encoded()).with("parts", "true"), atMost: Self.patienceWithRecorder.first) {
            [self] part in
            guard let part else { return finish(.failure(.unavailable(reason))) }
            gather(part, numbered: 0, into: Gathering(finish: finish))
        }
    }

    private final class Gathering {
        var body = Bytes()
        let finish: (Result<Bytes, Refusal>) -> Void

        init(finish: @escaping (Result<Bytes, Refusal>) -> Void) { self.finish = finish }
    }

    private func gather(_ part: Publication?, numbered number: Int, into answer: Gathering) {
        guard let part, part[property: "part"] == String(number) else {
            return answer.finish(.failure(.unavailable("the recorder's answer was cut short")))
        }
        guard part[property: Self.refusedProperty] == nil else {
            let fields = try? JSONValue(parsing: part.payload)
            let cause = fields?["code"]?.string.flatMap(Refusal.Cause.init) ?? .unavailable
            return answer.finish(
                .failure(Refusal(fields?["error"]?.string ?? "the recorder has refused", cause: cause)))
        }
        answer.body += part.payload
        guard part[property: "more"] != nil else { return answer.finish(.success(answer.body)) }
        waiters.add(for: part.correlation?.text ?? "", atMost: Self.patienceWithRecorder.rest) { [self] in
            gather($0, numbered: number + 1, into: answer)
        }
    }

    /// The topic is below the root. The answer is nil if none has come in time, or the broker is away.
    private func ask(_ message: Publication, atMost patience: Seconds, then finish: @escaping (Publication?) -> Void) {
        guard hub.standing.isReady else { return finish(nil) }
        count += 1
        var question = message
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

    func hear(answer: Publication) { waiters.finish(answer.correlation?.text ?? "", with: answer) }
}

/// A long answer comes in several messages, for an asker that says that it takes them.
extension Publication {
    package var takesParts: Bool { self[property: "parts"] != nil }

    package func response(part: Bytes, numbered number: Int, isLast: Bool) -> Publication? {
        response(part)?.with("part", String(number)).with("more", isLast ? nil : "true")
    }
}
