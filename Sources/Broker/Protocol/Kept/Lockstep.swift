import Containers
import MQTT
import Rooms
import Signals

/// Lines up what the listener hears with what the kept session brings.
///
/// Both hear the same signals in the same order. The hub judges the listener's copy, as on every gateway, and its events
/// wait here for the session's copy, which gives them their number. Markers, which both hear, cut the two streams into
/// stretches. A stretch that only the session has whole, such as a backlog, is judged apart.
final class Lockstep {
    enum Source {
        case both
        /// What the hub makes of the kept messages is dropped. Its other events wait for the end of the stretch.
        case session
        /// The session's copies are passed over.
        case listener
    }

    struct Stretch {
        var topics: KeptTopics
        var source: Source
    }

    enum Outcome { case done, mustWait, mustBeJudged }

    private enum Item {
        case marker(Int)
        case message(Publication, isRepeat: Bool)
        case event(RoomEvent, Place, Role)
    }

    private enum Role {
        case onItsOwn
        /// The message before it says just this, such as a like.
        case ofMessage
        /// The same, of a message that has waited on its way here. The hub, which judges by the present, may have left
        /// something out, so the session's copy is judged apart and this only holds its place.
        case standIn
    }

    /// With more waiting, the session is so far behind that it had better go on alone.
    private static let mostWaiting = 20_000

    /// Gives an event to the tasks. With `isOfMessage` it has come from the session's message in hand.
    var deliver: (_ event: RoomEvent, _ place: Place, _ isOfMessage: Bool) -> Void = { _, _, _ in }
    /// A position's end has been delivered out of its order with the session's fixes.
    var onUnorderedEnd: (RoomUser) -> Void = { _ in }
    private(set) var lastMarker = 0
    /// The markers that the session and the listener have passed last.
    private(set) var passed = (session: 0, listener: 0)

    private let topics: Topics
    private var stretches: [Int: Stretch]
    private var waiting = Queue<Item>()
    private var waitingUsers = Counts<RoomUser>()
    /// Of the events of the message that the listener is hearing.
    private var role = Role.onItsOwn
    private var hasSessionEnded = false

    init(keeping kept: KeptTopics, under topics: Topics) {
        self.topics = topics
        stretches = [0: Stretch(topics: kept, source: .both)]
    }

    /// Of the stretch that the session is in.
    var source: Source { stretches[passed.session]?.source ?? .session }
    var isWaiting: Bool { !waiting.isEmpty }
    var waitingCount: Int { waiting.count }
    /// Whether far too many events wait. Those that remain at this size are ones that no session could bring again, so
    /// they cannot be dropped.
    var isSwamped: Bool { waiting.count > 25 * Self.mostWaiting }

    func holdsEvent(about user: RoomUser) -> Bool { waitingUsers[user] > 0 }

    /// Gives the number of the marker that will begin it.
    func plan(_ stretch: Stretch) -> Int {
        lastMarker += 1
        stretches[lastMarker] = stretch
        return lastMarker
    }

    /// For the stretch that the session is in.
    func rely(on source: Source) {
        stretches[passed.session]?.source = source
        if source == .session { dropListenersCopies() }
        releaseWhatNeedNotWait()
    }

    /// For the first stretch, of a session that was resumed with these subscriptions.
    func relyOnBacklog(of kept: KeptTopics) {
        stretches[0]?.topics = kept
        rely(on: .session)
    }

    /// All that is kept is now the next leader's, and the rest need wait for nothing.
    func sessionEnded() {
        hasSessionEnded = true
        for number in stretches.keys where number > passed.session || stretches[number]?.source == .both {
            stretches[number]?.source = .session
        }
        dropListenersCopies()
        while let item = waiting.popFirst() { release(item, isOfMessageInHand: false) }
    }

    // MARK: The listener's side

    /// A live message, before the hub's events about it.
    func listenerHeard(_ message: Publication, isRepeat: Bool) {
        guard let stretch = stretches[passed.listener], stretch.topics.includes(message.topic, under: topics) else {
            return
        }
        role = message.mayHaveWaited ? .standIn : .ofMessage
        guard stretch.source == .both else { return }
        waiting.append(.message(message, isRepeat: isRepeat))
        guard waiting.count > Self.mostWaiting else { return }
        for number in passed.session...max(passed.session, passed.listener) { stretches[number]?.source = .session }
        dropListenersCopies()
    }

    /// A load has brought a position that the listener had missed. The session has it as an event.
    func listenerReread(_ message: Publication) {
        guard let stretch = stretches[passed.listener], stretch.source != .listener else { return }
        if stretch.topics.includes(message.topic, under: topics) { role = .standIn }
    }

    func listenerFinishedMessage() { role = .onItsOwn }

    func listenerHeard(marker: Int) {
        guard marker > passed.listener, stretches[marker] != nil else { return }
        passed.listener = marker
        if !hasSessionEnded { waiting.append(.marker(marker)) }
    }

    func hubSaid(_ event: RoomEvent, in place: Place) {
        let role = event.isKept ? role : .onItsOwn
        if role != .onItsOwn, stretches[passed.listener]?.source == .session { return }
        guard !hasSessionEnded, !waiting.isEmpty || source == .session else {
            if role != .standIn { deliver(event, place, false) }
            return
        }
        waiting.append(.event(event, place, role))
        if let user = event.user(whosePresentItChangesIn: place) { waitingUsers.add(user) }
    }

    // MARK: The session's side

    func sessionBrought(_ message: Publication) -> Outcome {
        guard let stretch = stretches[passed.session], stretch.topics.includes(message.topic, under: topics) else {
            return .done
        }
        switch stretch.source {
        case .listener: return message.mayHaveWaited ? .mustBeJudged : .done
        case .session: return .mustBeJudged
        case .both: break
        }
        guard let next = waiting.first else { return .mustWait }
        guard case .message(let copy, let isRepeat) = next, copy.payload == message.payload, copy.topic == message.topic
        else {
            // One of the two has lost something.
            rely(on: .session)
            return .mustBeJudged
        }
        _ = waiting.popFirst()
        guard !message.mayHaveWaited || isRepeat else { return .mustBeJudged }
        releaseEvents(ofMessageInHand: true)
        return .done
    }

    func judged() { releaseWhatNeedNotWait() }

    /// False if the listener has yet to hear it, or a later one.
    func sessionBrought(marker: Int) -> Bool {
        guard marker > passed.session, stretches[marker] != nil else { return true }
        guard passed.listener >= marker else { return false }
        // In a stretch of both, these are what the session has lost.
        while let item = waiting.first {
            if case .marker(let heard) = item, heard > marker { break }
            _ = waiting.popFirst()
            if case .marker(marker) = item { break }
            release(item, isOfMessageInHand: false)
        }
        stretches = stretches.filter { $0.key >= marker }
        passed.session = marker
        releaseWhatNeedNotWait()
        return true
    }

    // MARK: Releasing

    private func releaseWhatNeedNotWait() {
        switch source {
        case .session: break
        case .both: releaseEvents(ofMessageInHand: false)
        case .listener:
            while let item = waiting.first {
                if case .marker = item { break }
                _ = waiting.popFirst()
                release(item, isOfMessageInHand: false)
            }
        }
    }

    private func releaseEvents(ofMessageInHand isInHand: Bool) {
        while let item = waiting.first, case .event = item {
            _ = waiting.popFirst()
            release(item, isOfMessageInHand: isInHand)
        }
    }

    private func release(_ item: Item, isOfMessageInHand: Bool) {
        guard case .event(let event, let place, let role) = item else { return }
        let user = event.user(whosePresentItChangesIn: place)
        if let user { waitingUsers.remove(user) }
        guard role != .standIn else { return }
        deliver(event, place, role == .ofMessage && isOfMessageInHand)
        if source == .session, let user, event.endsPosition { onUnorderedEnd(user) }
    }

    private func dropListenersCopies() {
        var stretch = passed.session
        var rest = Queue<Item>()
        for item in waiting {
            let isDropped = stretches[stretch]?.source == .session
            switch item {
            case .marker(let number): stretch = number
            case .message where isDropped: continue
            case .event(let event, let place, let role) where isDropped && role != .onItsOwn:
                if let user = event.user(whosePresentItChangesIn: place) { waitingUsers.remove(user) }
                continue
            case .message, .event: break
            }
            rest.append(item)
        }
        waiting = rest
    }
}

extension RoomEvent {
    /// Whether it can be read from its message alone.
    var isKept: Bool {
        switch self {
        case .like, .reaction, .moved, .doorEvent, .task(.unshown), .task(.late), .task(.withdrawn): true
        case .positionEnded, .joined, .left, .record, .subscribers, .stats, .zone, .seen, .announcement, .task: false
        }
    }

    fileprivate var endsPosition: Bool {
        switch self {
        case .positionEnded, .left: true
        case .like, .reaction, .moved, .joined, .doorEvent, .record, .subscribers, .stats, .zone, .seen, .announcement,
            .task:
            false
        }
    }

    fileprivate func user(whosePresentItChangesIn place: Place) -> RoomUser? {
        guard let room = place.room else { return nil }
        switch self {
        case .moved(let signal, _), .joined(let signal), .left(let signal): return RoomUser(signal.user, in: room)
        case .positionEnded(let user, _): return RoomUser(user, in: room)
        case .zone(let crossing): return RoomUser(crossing.user, in: room)
        case .task(.withdrawn(let user)), .task(.erasing(let user)): return RoomUser(user, in: room)
        case .like, .reaction, .doorEvent, .record, .subscribers, .stats, .seen, .announcement, .task: return nil
        }
    }
}
