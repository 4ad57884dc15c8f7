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

    private struct Lesson: Hashable {
        let user: UserID
        let kind: Signal.Kind
    }

    /// After a snapshot of this size, the next waits as long as this for more who want one.
    private static let largeSnapshot = (bytes: 32 << 10, pause: Seconds(0.2))

    let view: View
    /// Those that know the whole room.
    let audience: Audience
    /// Those that are still being told it. Their events have no ids, so that they cannot resume with a part missing.
    let learners: Audience
    private(set) lazy var handle = view.open(in: feeds.hub, for: self)
    /// Admitted or not.
    private(set) var streams: Set<EventStream> = []
    /// Positions have gone out that a slow reader may have been spared, so the log does not have them.
    private(set) var hasUnloggedPositions = false
    private unowned let feeds: Feeds
    /// The entries that learners have been sent, so that each is encoded once for them all.
    private var lessons: [Lesson: SharedBytes] = [:]
    private var log = EventLog()
    private var basis: Basis?
    private var awaitingSnapshot: [EventStream] = []
    private var nextSnapshot: Seconds = 0

    init(_ view: View, of feeds: Feeds, in fanout: Fanout) {
        self.view = view
        self.feeds = feeds
        audience = Audience(fanout)
        learners = Audience(fanout)
    }

    /// Of a client that has had all until now.
    var lastID: String {
        reviewBasis()
        return log.lastID
    }

    func events(after id: String) -> [Bytes]? {
        reviewBasis()
        return log.events(after: id)
    }

    func add(_ stream: EventStream) { streams.insert(stream) }

    func remove(_ stream: EventStream) { streams.remove(stream) }

    /// A member or a position, for a stream that is being told the room.
    func lesson(_ signal: Signal) -> SharedBytes {
        let key = Lesson(user: signal.user, kind: signal.kind)
        if let known = lessons[key] { return known }
        let bytes = SharedBytes(
            ServerEvent(signal.kind.rawValue, signal.entry(in: view.room, as: handle.state)).encoded())
        if learners.count > 1 { lessons[key] = bytes }
        return bytes
    }

    func removeLearner(_ response: OpenResponse) {
        learners.remove(response)
        if learners.isEmpty { lessons = [:] }
    }

    private func forgetLessons(about user: UserID) {
        for kind in [Signal.Kind.presence, .location] { lessons[Lesson(user: user, kind: kind)] = nil }
    }

    func memberChanged(_ user: UserID) { forgetLessons(about: user) }

    func awaitSnapshot(_ stream: EventStream) {
        if awaitingSnapshot.isEmpty { feeds.takeSnapshot(of: self, from: nextSnapshot) }
        awaitingSnapshot.append(stream)
    }

    func sendSnapshot() {
        let newcomers = awaitingSnapshot.filter(streams.contains)
        awaitingSnapshot = []
        guard handle.isCurrent else {
            for stream in newcomers { stream.end(because: .loading) }
            return
        }
        guard !newcomers.isEmpty else { return }
        for stream in newcomers { stream.enter(learners) }
        let stats = score?.fields ?? view.stats(through: handle, in: feeds.hub)
        let snapshot = Snapshot(of: view, through: handle, stats: stats, id: lastID)
        if snapshot.body.count > Self.largeSnapshot.bytes {
            nextSnapshot = feeds.hub.scheduler.now + Self.largeSnapshot.pause
        }
        for stream in newcomers { stream.begin(with: snapshot) }
    }

    /// For a stream that has just been added.
    var score: Score? { view.isOfOneUser ? nil : handle.scoreForNewcomer() }

    func close() {
        changeLog { $0.spoil() }
        handle.close()
    }

    var hasAudience: Bool { basis != nil }

    func viewerCount(through handle: RoomHandle) -> Int { audience.count + learners.count }

    func forgetPast() { changeLog { $0.spoil() } }

    func settingsChanged() {
        feeds.welcomes.forEach(streams) { [feeds] in
            if !feeds.stillAdmits($0.credentials) { $0.end(because: .reconfigured) }
        }
    }

    func roomEnded(because reason: Refusal) {
        feeds.retire(self)
        feeds.welcomes.forEach(streams) { $0.end(because: WebError(reason), .goodbye) }
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard hasAudience,
            let message = ServerEvent(view.extent == .whole ? event : event.withoutZoneData, in: view.room)
        else { return }
        if !learners.isEmpty {
            if case .zone(let crossing) = event { forgetLessons(about: crossing.user) }
            if event.cheer == nil, let user = event.signal?.user { forgetLessons(about: user) }
            learners.broadcast(message.encoded())
        }
        audience.withdraw(handle.withdrawnKey(by: event))
        if let key = handle.replacementKey(for: event) {
            hasUnloggedPositions = true
            return audience.broadcast(message.encoded(), replacing: key)
        }
        let bytes = changeLog { $0.append(message) }
        audience.broadcast(bytes)
        feeds.logGrew(of: self)
    }

    /// False if it is empty.
    func shortenLog() -> Bool {
        guard log.size > 0 else { return false }
        changeLog { $0.dropOldest() }
        return true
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

extension RoomEvent {
    /// It is the backend's, and may hold a customer's address.
    fileprivate var withoutZoneData: RoomEvent {
        guard case .zone(var crossing) = self else { return self }
        crossing.data = nil
        return .zone(crossing)
    }
}
