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
    package struct Origin {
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

    /// The message that is being dealt with, if the present event has come from one.
    package var origin: Origin?
    /// With none, the tasks hear the hub at once.
    package weak var source: (any TaskSource)?
    var groups: [any LeaderTaskGroup] = []
    /// Is called when every task has heard of a room's end.
    var afterEnding: (RoomName) -> Void = { _ in }
    private let scheduler: any Scheduler
    private var gatherers: [() -> Void] = []
    private var postponed: [(user: RoomUser, slicedWork: SlicedWork, work: () -> Void)] = []

    init(on scheduler: any Scheduler) { self.scheduler = scheduler }

    /// What to date the present message by, if it has no date and has waited for long.
    package var timeOfOldBacklog: Timestamp? {
        origin?.since.flatMap { Self.isPast($0, at: scheduler.wall) ? $0 : nil }
    }

    package var isBehind: Bool { source?.isBehind ?? false }

    /// Also for an event that one task makes for the others.
    package func deliver(_ event: RoomEvent, in place: Place) {
        for group in groups { group.hear(event, in: place) }
        if case .ended = event, let room = place.room { afterEnding(room) }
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

    func startTasks() { for group in groups { group.start() } }

    /// A task may need those that started before it, such as the connection to another broker.
    func stopTasks(because reason: LeaderTaskEnd) {
        postponed = []
        for group in groups.reversed() { group.stop(because: reason) }
    }
}
