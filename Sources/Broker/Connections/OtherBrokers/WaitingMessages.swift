import Containers
import MQTT
import Text
import Time

/// What waits for someone else's broker, in order. Events may be shed. State never is, nor is a post, whose
/// sender bounds how many there are.
struct WaitingMessages {
    final class Entry {
        let number: Int
        let since: Seconds
        let isState: Bool
        fileprivate(set) var message: Publication
        /// How many connections have ended while it was on its way.
        var failures = 0
        /// Of a message that its sender keeps, and sends again if need be.
        fileprivate(set) var answer: ((DeliveryResult) -> Void)?

        fileprivate init(_ message: Publication, number: Int, since: Seconds, isState: Bool) {
            self.message = message
            self.number = number
            self.since = since
            self.isState = isState
        }

        fileprivate var size: Int { message.packetSize + 128 }
    }

    /// Beyond so many, state takes the place of what waits on its topic, so there is at most one more for each topic.
    private static let mostUnmerged = 1000

    private(set) var lastNumber = 0
    private(set) var eventBytes = 0
    private(set) var stateBytes = 0
    private var events = Queue<Entry>()
    private var states = Queue<Entry>()
    private var posts = Queue<Entry>()
    private var latestStates = ShardedDictionary<ExactText, Entry>()

    var oldestEvent: Entry? { events.first }
    var oldestState: Entry? { states.first }

    mutating func add(_ message: Publication, isState: Bool, at now: Seconds) {
        if isState, states.count > Self.mostUnmerged, let waiting = latestStates[ExactText(message.topic)] {
            stateBytes -= waiting.size
            waiting.message = message
            stateBytes += waiting.size
            return
        }
        lastNumber += 1
        append(Entry(message, number: lastNumber, since: now, isState: isState))
    }

    mutating func add(post message: Publication, at now: Seconds, answer: @escaping (DeliveryResult) -> Void) {
        lastNumber += 1
        let entry = Entry(message, number: lastNumber, since: now, isState: false)
        entry.answer = answer
        posts.append(entry)
    }

    mutating func takePosts() -> [Entry] {
        defer { posts = Queue() }
        return Array(posts)
    }

    /// For state that was on its way when a connection ended.
    mutating func putBack(_ entries: [Entry]) {
        guard !entries.isEmpty else { return }
        let all = entries + states
        states = Queue()
        stateBytes = 0
        for entry in all { append(entry) }
    }

    mutating func takeNext() -> Entry? {
        if let post = posts.first, post.number < min(states.first?.number ?? .max, events.first?.number ?? .max) {
            return posts.popFirst()
        }
        guard let state = states.first, state.number < events.first?.number ?? .max else { return takeEvent() }
        _ = states.popFirst()
        stateBytes -= state.size
        if latestStates[ExactText(state.message.topic)] === state { latestStates[ExactText(state.message.topic)] = nil }
        return state
    }

    mutating func takeEvent() -> Entry? {
        guard let event = events.popFirst() else { return nil }
        eventBytes -= event.size
        return event
    }

    private mutating func append(_ entry: Entry) {
        if entry.isState {
            states.append(entry)
            stateBytes += entry.size
            latestStates[ExactText(entry.message.topic)] = entry
        } else {
            events.append(entry)
            eventBytes += entry.size
        }
    }
}
