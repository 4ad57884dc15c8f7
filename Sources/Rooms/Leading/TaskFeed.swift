import Containers
import Crypto
import Signals
import Text
import Time

/// What stands between the hub and the leader's tasks, and holds an event back until the broker's kept session has
/// brought it too.
package protocol TaskSource: AnyObject {
    /// The session has messages that the rooms have heard long ago, or never will.
    var isBehind: Bool { get }

    func hear(_ event: RoomEvent, in place: Place)
    /// Whether the rooms have had an event about this user that the tasks have not.
    func holdsEvent(about user: RoomUser) -> Bool
    func checkpoint()
}

/// Gives the leader's tasks their events, and tells them which message each has come from.
package final class TaskFeed {
    /// A message of a kept session.
    package final class Origin {
        /// Nil at QoS 0.
        package let number: MessageNumber?
        /// For a message of a backlog, which was sent at some time after this.
        package var since: Timestamp?
        fileprivate let payload: Bytes
        fileprivate var subjects: [String: Int] = [:]

        package init(number: MessageNumber?, since: Timestamp?, payload: Bytes) {
            self.number = number
            self.since = since
            self.payload = payload
        }
    }

    private struct Job {
        let origin: Origin?
        let step: () -> Bool
    }

    /// The message that is being dealt with, if the present event has come from one.
    package var origin: Origin?
    /// Without a source, the tasks hear each of the hub's events at once.
    package weak var source: (any TaskSource)?
    var groups: [any LeaderTaskGroup] = []
    /// Is called when every task has heard of a room's end.
    var afterEnding: (RoomName) -> Void = { _ in }
    private let scheduler: any Scheduler
    private var gatherers: [() -> Void] = []
    private var postponed: [(user: RoomUser, slicedWork: SlicedWork, work: () -> Void)] = []

    private unowned let backend: any Backend
    private let slicedWork: SlicedWork
    /// Work that is too long for one turn, and the events that have come since, which wait behind it.
    private var jobs = Queue<Job>()
    private var isInJob = false
    /// Further steps that the job at the head of the queue has started. They run before that job continues.
    private var unfinished: (() -> Bool)?
    private var isLeading = false
    private var awaitingRest: [() -> Void] = []

    init(on scheduler: any Scheduler, backend: any Backend) {
        self.scheduler = scheduler
        self.backend = backend
        slicedWork = SlicedWork(.fleets, on: scheduler, backpressure: backend.backpressure)
    }

    /// What to date the present message by, if it has no date and has waited for long.
    package var timeOfOldBacklog: Timestamp? {
        origin?.since.flatMap { Self.isPast($0, at: scheduler.wall) ? $0 : nil }
    }

    package var isBehind: Bool { source?.isBehind ?? false }

    /// A message is still being dealt with, in slices.
    package var isBusy: Bool { !jobs.isEmpty }

    /// Gives an event to every task, after any sliced work that is under way. A task also calls it to tell the others
    /// of an event that it has made.
    package func deliver(_ event: RoomEvent, in place: Place) {
        guard jobs.isEmpty || isInJob else { return inSlices([event]) { [self] in deliver($0, in: place) } }
        if case .task(let event) = event, let room = place.room { return deliver(event, in: room) }
        for group in groups { group.hear(event, in: place) }
    }

    /// For work that grows with a message. It counts as part of that message, and later events wait for it.
    package func inSlices<Items: Sequence>(_ items: Items, _ body: @escaping (Items.Element) -> Void) {
        guard !isInJob else { return items.forEach(body) }
        var rest = items.makeIterator()
        inSlices { rest.next().map(body) != nil }
    }

    /// The same, until a step says that there was nothing to do.
    package func inSlices(_ step: @escaping () -> Bool) {
        jobs.append(Job(origin: origin, step: step))
        if jobs.count == 1 { slicedWork.drain(takeStep) }
    }

    /// For when it is no longer busy.
    package func afterSlices(_ work: @escaping () -> Void) { awaitingRest.append(work) }

    private func takeStep() -> Bool {
        guard let job = jobs.first else { return false }
        let outer = origin
        (origin, isInJob) = (job.origin, true)
        var hasMore = true
        if let step = unfinished {
            if !step() { unfinished = nil }
        } else {
            hasMore = job.step()
        }
        (origin, isInJob) = (outer, false)
        if !hasMore { _ = jobs.popFirst() }
        if jobs.isEmpty { rest() }
        return !jobs.isEmpty
    }

    private func rest() {
        awaitingRest.forEach(scheduler.atEndOfTurn)
        awaitingRest = []
    }

    private func deliver(_ event: TaskEvent, in room: RoomName) {
        guard case .unshown(let late, let passed) = event else {
            for group in groups { group.hear(.task(event), in: .room(room)) }
            if event == .roomEnded { afterEnding(room) }
            return
        }
        guard isLeading else { return }
        var fixes = (late.map { ($0, isLate: true) } + passed.map { ($0, isLate: false) }).makeIterator()
        let step = { [self] in
            guard let (next, isLate) = fixes.next() else { return false }
            var fix = next
            // The id comes from the fix's content. An id made by counting would change if only the rest of the message
            // were dealt with again.
            if fix.time != nil { fix.eventID = fix.eventID ?? fix.id(asFixIn: room) }
            if isLate {
                backend.relay(.late(fix), in: room, from: origin)
            } else {
                deliver(.moved(fix, except: nil), in: .room(room))
            }
            return true
        }
        // A running job is at the head of the queue. A new job would go to the back, and these fixes must come before
        // the events that wait there.
        if isInJob { unfinished = step } else { inSlices(step) }
    }

    /// An id for something that the present message causes. It is the same if the message is dealt with again.
    package func eventID(about subject: String) -> String {
        guard let number = origin?.number, let payload = origin?.payload else { return Self.id(of: randomBytes(12)) }
        let earlier = origin?.subjects[subject] ?? 0
        origin?.subjects[subject] = earlier + 1
        // A broker that returns to an old save gives the same numbers to other messages.
        return Self.id(of: Bytes("\(number) \(earlier) \(subject) ") + payload.prefix(256))
    }

    /// Whether a backlog that began then is not the present any more. A broker puts no time on a message, and what has
    /// waited for long must not pass for fresh.
    package static func isPast(_ since: Timestamp, at now: Timestamp) -> Bool { now.seconds > since.seconds + 10 }

    package static func id(of bytes: Bytes) -> String { Bytes(Digest.sha1(bytes).prefix(12)).base64URL }

    /// Records that every message before the present one has been dealt with. A task calls it before it changes a row
    /// by which it judges messages, since those before would be judged differently if they came again.
    package func checkpoint() { source?.checkpoint() }

    /// For a task that gathers events. It must write them when it is called, since their messages are then given up.
    package func beforeEachCheckpoint(_ write: @escaping () -> Void) { gatherers.append(write) }

    package func writeWhatIsGathered() { for write in gatherers { write() } }

    /// For comparing a user's present with what a task has heard. That must wait until it has heard all that the rooms have.
    package func whenCurrent(about user: RoomUser, in slicedWork: SlicedWork, _ work: @escaping () -> Void) {
        if isCurrent(about: user) { work() } else { postponed.append((user, slicedWork, work)) }
    }

    package func isCurrent(about user: RoomUser) -> Bool {
        guard !isBusy else { return false }
        guard let source else { return true }
        return !source.isBehind && !source.holdsEvent(about: user)
    }

    func hear(_ event: RoomEvent, in place: Place) {
        if let source { source.hear(event, in: place) } else { deliver(event, in: place) }
    }

    /// What has waited for the backlog to end need not wait for a tick too.
    package func caughtUp() { tick() }

    func tick() {
        for group in groups { group.tick() }
        guard !isBehind else { return }
        let due = postponed
        postponed = []
        for (user, slicedWork, work) in due {
            slicedWork.later { [self] in whenCurrent(about: user, in: slicedWork, work) }
        }
    }

    func startTasks() {
        isLeading = true
        for group in groups { group.start() }
    }

    /// A task may need those that started before it, such as the connection to another broker.
    func stopTasks(because reason: LeaderTaskEnd) {
        isLeading = false
        postponed = []
        (jobs, unfinished) = (Queue(), nil)
        slicedWork.cancelAll()
        rest()
        for group in groups.reversed() { group.stop(because: reason) }
    }
}
