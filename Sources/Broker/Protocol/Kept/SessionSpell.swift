import Crypto
import MQTT
import Rooms
import Signals
import Text
import Time

/// The signals of the root's kept session, for one spell as the leader. It sends the markers, keeps the session's
/// subscriptions to the root as the tasks need them, and gives the tasks each event once.
final class SessionSpell {
    /// After this, a marker that has not come back or a message that only one side has heard is taken for lost.
    private static let patience: Seconds = 2

    let lockstep: Lockstep
    var wanted = KeptTopics() { didSet { if wanted != oldValue { subscribe() } } }
    private(set) var hasCaughtUp = false

    private let name = randomBytes(6).base64URL
    private unowned let hub: Hub
    private unowned let node: Node
    private let session: KeptSession
    private let markerTopic: String
    private let deliver: (RoomEvent, Place) -> Void
    private let slicedWork: SlicedWork
    private var lastJudge: (judge: BacklogJudge, lastUsed: Seconds)?
    private var isOpen = false
    private var subscribed: Set<String> = []
    private var unanswered: Set<String> = []
    private var isMarkerDue = false
    /// When the session last moved on, or a marker was sent.
    private var lastProgress: Seconds = 0
    /// When each marker that the session has not left behind was sent.
    private var markerTimes: [Int: Timestamp] = [:]
    /// Where several filters bring a message, its copies come one after the other.
    private var lastCopies: (message: Publication, subscriptions: [Int?])?
    private var ending: (marker: Int?, done: () -> Void)?

    init(
        of session: KeptSession, keeping wanted: KeptTopics, hub: Hub, node: Node,
        deliver: @escaping (RoomEvent, Place) -> Void
    ) {
        self.session = session
        self.hub = hub
        self.node = node
        self.deliver = deliver
        markerTopic = node.topics.topic(below: Marker.path)
        slicedWork = hub.pacedWork()
        // A gateway that has just started has yet to load the record.
        let inherited = wanted.filters(under: node.topics) + (session.record?.filters.map(\.text) ?? [])
        lockstep = Lockstep(keeping: KeptTopics(filters: inherited, under: node.topics), under: node.topics)
        lockstep.deliver = { [unowned self] in pass($0, in: $1, isOfMessage: $2) }
        lockstep.onUnorderedEnd = { [unowned self] in restorePosition(of: $0) }
    }

    var isBehind: Bool { !hasCaughtUp || lockstep.source == .session && ending == nil }

    /// A session that is new has nothing of what the listener has heard so far.
    func sessionOpened(isResumed: Bool) {
        isOpen = true
        let inherited = KeptTopics(filters: session.record?.filters.map(\.text) ?? [], under: node.topics)
        if isResumed { lockstep.relyOnBacklog(of: inherited) } else { lockstep.rely(on: .listener) }
        subscribe()
    }

    func subscribed(to filter: String) {
        unanswered.remove(filter)
        sendMarkerIfDue()
    }

    func tick() {
        if lockstep.source != .session, let last = lastJudge?.lastUsed, hub.scheduler.now > last + Self.patience {
            lastJudge = nil
        }
        guard isOpen, hub.scheduler.now > lastProgress + Self.patience else { return }
        let isAwaitingMarker = lockstep.passed.session < lockstep.lastMarker || isMarkerDue
        guard isAwaitingMarker || lockstep.isWaiting || !session.isBetweenBatches else { return }
        unanswered = []
        isMarkerDue = true
        sendMarkerIfDue()
    }

    /// Deals with all that has been sent so far, and leaves the rest in the session.
    func finish(then done: @escaping () -> Void) {
        ending = (nil, done)
        guard isOpen, hasCaughtUp else { return end() }
        isMarkerDue = true
        sendMarkerIfDue()
    }

    /// The same without waiting for what has been sent.
    func end() {
        guard let done = ending?.done else { return }
        ending?.done = {}
        isOpen = false
        session.finish { [weak self] in
            self?.lockstep.sessionEnded()
            done()
        }
    }

    func stop() { slicedWork.cancelAll() }

    // MARK: Messages

    func listenerHeard(_ message: Publication) {
        if !lockstep.isWaiting, session.isBetweenBatches, lockstep.passed.session == lockstep.lastMarker {
            lastProgress = hub.scheduler.now
        }
        guard message.topic == markerTopic else {
            lockstep.listenerHeard(message, isRepeat: message.mayHaveWaited && node.inbound.isOvertakenRelay(message))
            return
        }
        if let marker = Marker(message), marker.spell == name { lockstep.listenerHeard(marker: marker.number) }
    }

    /// For one under the root. False if it must wait for the listener.
    func sessionBrought(_ message: MQTTMessage) -> Bool {
        // An input's wildcard may replay what is retained under the root.
        let isReplay = message.content.isRetained && message.subscription.map(ForeignSubscriptions.isForeign) == true
        guard !isReplay else { return true }
        guard isOpen || ending != nil else { return false }
        if isCopyOfLast(message) {
            lastCopies?.subscriptions.append(message.subscription)
            return true
        }
        guard message.content.topic == markerTopic ? pass(Marker(message.content)) : pass(message.content) else {
            return false
        }
        lastCopies = (message.content, [message.subscription])
        lastProgress = hub.scheduler.now
        return true
    }

    private func isCopyOfLast(_ message: MQTTMessage) -> Bool {
        guard let (last, subscriptions) = lastCopies, !subscriptions.contains(message.subscription) else {
            return false
        }
        return last.topic == message.content.topic && last.payload == message.content.payload
    }

    private func pass(_ message: Publication) -> Bool {
        switch lockstep.sessionBrought(message) {
        case .done: return true
        case .mustWait: return false
        case .mustBeJudged:
            judge(message)
            lockstep.judged()
            if lockstep.source == .session, lockstep.passed.session == lockstep.lastMarker, isOpen {
                isMarkerDue = true
                sendMarkerIfDue()
            }
            return true
        }
    }

    private func judge(_ message: Publication) {
        let judge = lastJudge?.judge ?? BacklogJudge(hub: hub, node: node)
        lastJudge = (judge, hub.scheduler.now)
        let stretchStart = lockstep.source == .session ? markerTimes[lockstep.passed.session] : nil
        let since = session.backlogSince ?? stretchStart ?? hub.scheduler.wall
        hub.feed.origin?.since = since
        judge.judge(message, since: since, isStored: lockstep.passed.session == 0, deliver: deliver)
    }

    private func pass(_ event: RoomEvent, in place: Place, isOfMessage: Bool) {
        guard !isOfMessage, let origin = hub.feed.origin.take() else { return deliver(event, place) }
        deliver(event, place)
        hub.feed.origin = origin
    }

    /// The session may have brought a later fix before the end of an earlier one.
    private func restorePosition(of user: RoomUser) {
        hub.feed.whenCurrent(about: user, in: slicedWork) { [weak self] in
            guard let self, let location = hub.state(of: .room(user.room))?.position(of: user.user) else { return }
            pass(.moved(location, except: nil), in: .room(user.room), isOfMessage: false)
        }
    }

    // MARK: Markers

    private func subscribe() {
        guard isOpen else { return }
        for filter in wanted.filters(under: node.topics) + [markerTopic] where subscribed.insert(filter).inserted {
            unanswered.insert(filter)
            let id = node.guarantees.copiesForEachFilter ? ForeignSubscriptions.id(of: filter, isForeign: false) : nil
            session.subscribe(Subscription(filter, id: id, mode: .liveOnly))
        }
        isMarkerDue = true
        sendMarkerIfDue()
    }

    /// Only when the subscriptions are in place can the session have all of the stretch that it begins.
    private func sendMarkerIfDue() {
        guard isMarkerDue, unanswered.isEmpty else { return }
        isMarkerDue = false
        // On a broker that does not number packets as Mosquitto does, the two connections may hear senders in different
        // orders, so only the listener is followed.
        let usual: Lockstep.Source = node.guarantees.numbersPackets ? .both : .listener
        let number = lockstep.plan(Lockstep.Stretch(topics: wanted, source: ending == nil ? usual : .session))
        if ending != nil, ending?.marker == nil { ending?.marker = number }
        markerTimes[number] = hub.scheduler.wall
        lastProgress = hub.scheduler.now
        let marker = Marker(spell: name, number: number, isLast: ending != nil)
        node.publishForTask(Publication(markerTopic, marker.payload))
    }

    private func pass(_ marker: Marker?) -> Bool {
        guard let marker, marker.spell == name, marker.number > lockstep.passed.session else { return true }
        guard lockstep.sessionBrought(marker: marker.number) else { return false }
        markerTimes = markerTimes.filter { $0.key >= marker.number }
        if let last = ending?.marker, marker.number >= last {
            end()
        } else if lockstep.source == .session {
            session.backlogSince = markerTimes[marker.number]
            isMarkerDue = marker.number == lockstep.lastMarker
            sendMarkerIfDue()
        } else {
            caughtUp()
        }
        return true
    }

    private func caughtUp() {
        session.backlogSince = nil
        lastJudge?.judge.settleDepartures(in: slicedWork)
        if lockstep.passed.session == lockstep.lastMarker, !isMarkerDue {
            let unwanted = subscribed.subtracting(wanted.filters(under: node.topics) + [markerTopic])
            subscribed.subtract(unwanted)
            unwanted.sorted().forEach(session.unsubscribe)
            session.dropInheritedFilters(where: node.topics.contains)
        }
        if !hasCaughtUp { slicedWork.later(hub.feed.caughtUp) }
        hasCaughtUp = true
    }
}
