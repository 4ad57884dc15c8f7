import Containers
import Crypto
import Text

/// The latest events of one feed, for clients that come back. An event's id is `<epoch>-<number>`.
struct EventLog {
    private static let mostEvents = 1000
    private static let mostBytes = 256 << 10

    /// No other log has it, here or on another gateway.
    private let epoch = randomBytes(6).hex
    private var events = Queue<Bytes>()
    private var lastNumber = 0
    /// A client that has had no more than this may lack something that is not in the log.
    private var spoiledUpTo = -1
    private(set) var size = 0

    var lastID: String { "\(epoch)-\(lastNumber)" }

    mutating func append(_ event: ServerEvent) -> Bytes {
        lastNumber += 1
        let bytes = event.encoded(id: lastID)
        events.append(bytes)
        size += bytes.count
        while events.count > Self.mostEvents || size > Self.mostBytes { dropOldest() }
        return bytes
    }

    mutating func dropOldest() { size -= events.popFirst()?.count ?? 0 }

    /// No id that has been given out can be resumed from. The number that is skipped is for the next snapshot.
    mutating func spoil() {
        spoiledUpTo = lastNumber
        lastNumber += 1
        events = Queue()
        size = 0
    }

    /// All that came after an id, or nil if any of that is missing.
    func events(after id: String) -> [Bytes]? {
        guard let number = id.removing(prefix: epoch + "-").flatMap({ Int($0) }), number > spoiledUpTo,
            (lastNumber - events.count...lastNumber).contains(number)
        else { return nil }
        return Array(events.dropFirst(events.count - (lastNumber - number)))
    }
}
