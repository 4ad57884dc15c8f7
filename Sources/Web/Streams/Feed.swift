import Containers
import Net
import Rooms
import Signals
import Text
import Time

/// The event streams on this gateway that have one view of a room, and what they were last sent.
final class Feed: RoomListener, HashableByIdentity {
    /// What the log's events were sent under. If that changes, they are not the whole story.
    private struct Basis: Equatable {
        let gapCount: Int
        let received: [Bool]
    }

    let view: View
    let audience: Audience
    private(set) lazy var handle = view.open(in: feeds.hub, for: self)
    /// Admitted or not.
    private(set) var streams: Set<EventStream> = []
    /// Positions have gone out that a slow reader may have been spared, so the log does not have them.
    private(set) var hasUnloggedPositions = false
    /// How many streams are still being told what their snapshot had no room for.
    var unfinishedSnapshots = 0 { didSet { if unfinishedSnapshots < oldValue { changeLog { $0.spoil() } } } }
    private unowned let feeds: Feeds
    private var byUser = Groups<UserID, EventStream>()
    private var log = EventLog()
    private var basis: Basis?

    init(_ view: View, of feeds: Feeds, in fanout: Fanout) {
        self.view = view
        self.feeds = feeds
        audience = Audience(fanout)
    }

    /// The id of a snapshot that is taken now.
    var lastID: String {
        reviewBasis()
        return log.lastID
    }

    func events(after id: String) -> [Bytes]? {
        reviewBasis()
        return unfinishedSnapshots == 0 ? log.events(after: id) : nil
    }

    func add(_ stream: EventStream) {
        streams.insert(stream)
        if let user = stream.pass.user { byUser.insert(stream, under: user) }
    }

    func remove(_ stream: EventStream) {
        streams.remove(stream)
        if let user = stream.pass.user { byUser.remove(stream, from: user) }
    }

    func close() {
        changeLog { $0.spoil() }
        handle.close()
    }

    var hasAudience: Bool { basis != nil }

    func viewerCount(through handle: RoomHandle) -> Int { audience.count }

    func expel(_ user: UserID, because reason: Refusal) {
        for stream in byUser[user] { stream.end(because: reason.description, .goodbye) }
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard hasAudience, let message = ServerEvent(event, in: view.room) else { return }
        audience.withdraw(handle.withdrawnKey(by: event))
        if let key = handle.replacementKey(for: event) {
            hasUnloggedPositions = true
            return audience.broadcast(message.encoded(), replacing: key)
        }
        let bytes = changeLog { $0.append(message) }
        audience.broadcast(bytes)
        while feeds.areLogsFull, log.size > 0 { changeLog { $0.dropOldest() } }
    }

    private func reviewBasis() {
        let current = Basis(gapCount: feeds.hub.gapCount, received: Signal.Kind.allCases.map(handle.receives))
        if basis != nil, basis != current { changeLog { $0.spoil() } }
        basis = current
    }

    private func changeLog<Result>(_ change: (inout EventLog) -> Result) -> Result {
        let before = log.size
        defer { feeds.loggedBytes += log.size - before }
        return change(&log)
    }
}
