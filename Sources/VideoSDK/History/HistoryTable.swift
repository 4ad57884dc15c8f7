import Signals
import Text
import Time

/// One PubSub topic of one room.
struct RoomTopic: Hashable {
    let room: RoomName
    let topic: ExactText
}

/// The persisted messages of every topic. They are ordered by their own time and id, so that gateways agree on the
/// oldest however each came to hear them.
struct HistoryTable {
    struct Entry {
        let place: RoomTopic
        let id: String
        let time: Timestamp
        let post: Post
        let size: Int
        let expiry: Seconds

        /// At least a kibibyte, so that the limit on bytes is one on retained messages too.
        var cost: Int { max(size, 1024) }

        func precedes(_ other: Entry) -> Bool { (time, ExactText(id)) < (other.time, ExactText(other.id)) }
    }

    /// A topic's history is one frame, and the Python SDK hangs up on a frame over a mebibyte.
    static let topicSize = 512 * 1024

    private var topics: [RoomTopic: [Entry]] = [:]
    private(set) var size = 0

    func posts(in place: RoomTopic, for user: UserID, at now: Seconds) -> [Post] {
        topics[place, default: []].filter { $0.expiry > now && $0.post.isFor(user) }.map(\.post)
    }

    /// Returns the entries that had to make way.
    mutating func add(_ entry: Entry, limits: HistoryLimits) -> [Entry] {
        remove(entry.id, from: entry.place)
        var entries = topics.removeValue(forKey: entry.place) ?? []
        entries.insert(entry, at: entries.lastIndex { $0.precedes(entry) }.map { $0 + 1 } ?? 0)
        size += entry.cost
        var evicted: [Entry] = []
        var bytes = entries.reduce(0) { $0 + $1.size }
        while entries.count > limits.messages || bytes > Self.topicSize {
            let oldest = entries.removeFirst()
            (bytes, size) = (bytes - oldest.size, size - oldest.cost)
            evicted.append(oldest)
        }
        topics[entry.place] = entries.isEmpty ? nil : entries
        return evicted + shrink(to: limits.size)
    }

    mutating func remove(_ id: String, from place: RoomTopic) { removeAll(from: place) { $0.id.isExactly(id) } }

    mutating func removeExpired(at now: Seconds) {
        for place in Array(topics.keys) { removeAll(from: place) { $0.expiry <= now } }
    }

    /// Frees a tenth, so that it seldom has to sort.
    private mutating func shrink(to limit: Int) -> [Entry] {
        guard size > limit else { return [] }
        var evicted: [Entry] = []
        for entry in topics.values.joined().sorted(by: { $0.precedes($1) }) where size > limit - limit / 10 {
            remove(entry.id, from: entry.place)
            evicted.append(entry)
        }
        return evicted
    }

    private mutating func removeAll(from place: RoomTopic, where isGone: (Entry) -> Bool) {
        guard let entries = topics[place], entries.contains(where: isGone) else { return }
        size -= entries.filter(isGone).reduce(0) { $0 + $1.cost }
        let kept = entries.filter { !isGone($0) }
        topics[place] = kept.isEmpty ? nil : kept
    }
}
