import BrokerProtocol
import Containers
import Formats
import JSON
import MQTT
import Rooms
import Signals
import Text
import Time
import Tracks

/// Answers the questions about tracks that come through the broker.
final class Desk {
    /// Each may take tens of megabytes.
    private static let mostAtOnce = 2
    private static let mostWaiting = 200
    /// Within what any gateway reads of a message, whatever its limits.
    private static let partSize = 100_000

    var rules: RoomRules
    /// Nil if the broker has named none.
    var largestPacket: () -> Int? = { nil }
    var send: (Publication) -> Void = { _ in }
    /// Says whether the answers so far have left.
    var hasRoom: () -> Bool = { true }
    private let topics: Topics
    private let store: TrackStore
    private let scheduler: any Scheduler
    private let slicedWork: SlicedWork
    private var waiting = Queue<(question: Publication, lookup: Lookup)>()
    private var underWay = 0
    /// They are heard here at once, while the session may be behind or stopped.
    private var erasures: [String: Timestamp] = [:]

    init(rules: RoomRules, topics: Topics, store: TrackStore, scheduler: any Scheduler) {
        self.rules = rules
        self.topics = topics
        self.store = store
        self.scheduler = scheduler
        slicedWork = SlicedWork(.requests, on: scheduler)
    }

    var filters: [String] { ["+/\(RoomTopic.track)/+", TombstoneRecord.filter].map(topics.topic(below:)) }

    func hear(_ message: Publication) {
        guard message.topic.matches(filter: topics.topic(below: TombstoneRecord.filter)) else { return take(message) }
        guard let hash = message.topic.fields(separatedBy: "/").last,
            let tombstone = TombstoneRecord.value(in: message.payload, at: hash, under: rules)
        else { return }
        if erasures.count > Self.mostWaiting { erasures = erasures.filter { isPending($0.key) } }
        erasures[hash] = tombstone.time
    }

    private func isPending(_ hash: String) -> Bool {
        erasures[hash].map { (try? store.hasErased(hash, since: $0)) != true } ?? false
    }

    private func take(_ question: Publication) {
        guard let answerTopic = question.responseTopic, topics.mayAnswer(on: answerTopic) else { return }
        do throws(Refusal) {
            guard waiting.count < Self.mostWaiting else {
                throw .unavailable("the recorder has \(Self.mostWaiting) questions waiting")
            }
            waiting.append((question, try lookup(for: question)))
            // An empty first part tells a gateway that the recorder is there.
            if question.takesParts { question.response(part: [], numbered: 0, isLast: false).map(send) }
            advance()
        } catch {
            answer(question, with: .failure(error), firstPart: 0)
        }
    }

    func advance() {
        while underWay < Self.mostAtOnce, hasRoom(), let (question, lookup) = waiting.popFirst() {
            underWay += 1
            slicedWork.repeatedly { [self] in
                guard let result = lookup.step() else { return true }
                answer(question, with: result, firstPart: 1)
                underWay -= 1
                advance()
                return false
            }
        }
    }

    private func lookup(for question: Publication) throws(Refusal) -> Lookup {
        let levels = question.topic.fields(separatedBy: "/").suffix(3).map(TopicLevel.unescape)
        let key = RoomUser(try UserID(checking: levels[2]), in: try RoomName(checking: levels[0]))
        let keep = try rules.keepingOfTracks(in: key.room)
        guard !isPending(TombstoneRecord.hash(of: key)), !isPending(TombstoneRecord.hash(of: key.room)) else {
            throw .unavailable("this track is being erased")
        }
        let document = try JSONValue(payload: question.payload, limits: rules.appLimits)
        guard let fields = document == .string("") ? JSONObject() : document.object else {
            throw Refusal(#"a question is a JSON object, such as {} or {"from":"2026-12-25T00:00:00Z"}"#)
        }
        return Lookup(
            try TrackQuery(fields, about: key, now: scheduler.wall), in: store, earliest: scheduler.wall.adding(-keep))
    }

    private func answer(_ question: Publication, with result: Lookup.Answer, firstPart: Int) {
        switch result {
        case .failure(let refusal):
            let body = (["error": refusal.description, "code": refusal.cause.rawValue] as JSONObject).encoded()
            question.response(part: body, numbered: firstPart, isLast: true).map {
                send($0.with(Questions.refusedProperty, "true"))
            }
        case .success(let body) where question.takesParts:
            let size = min(Self.partSize, rules.appLimits.largestMessage, (largestPacket() ?? .max) / 2)
            for (number, start) in zip(firstPart..., stride(from: 0, to: body.count, by: size)) {
                question.response(
                    part: Bytes(body[start...].prefix(size)), numbered: number, isLast: start + size >= body.count
                ).map(send)
            }
        case .success(let body):
            guard let response = question.response(body) else { return }
            guard let largest = largestPacket(), response.packetSize > largest else { return send(response) }
            let reason =
                "the answer is over the broker's max_packet_size of \(largest) bytes. Ask for a shorter span, or over HTTP"
            answer(question, with: .failure(Refusal(reason, cause: .tooLarge)), firstPart: firstPart)
        }
    }
}
