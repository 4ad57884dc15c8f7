import MQTT
import Rooms
import Signals
import Text
import Time

/// The session that our own broker keeps for the root. The leader's tasks hear signals and foreign topics through it, so
/// they first get whatever was sent while nobody led.
package final class RootSession {
    package typealias Opener = (SessionTerms, _ report: @escaping (SessionEvent) -> Void) -> any SessionConnection

    /// A leader that has sent its last marker is gone well within this.
    private static let longestStop: Seconds = 15

    /// For how long the broker is to keep messages while nobody leads.
    package var backlog: Seconds
    package var wanted = KeptTopics() { didSet { if !isFinishing { spell?.wanted = wanted } } }
    package var notify: (SessionNotice) -> Void = { _ in }

    private unowned let hub: Hub
    private unowned let node: Node
    private let open: Opener
    private let markerTopic: String
    private let session: KeptSession
    private let subscriptions: ForeignSubscriptions
    private var spell: SessionSpell?
    private var isLeading = false
    private var isFinishing = false
    /// A connection that is still being made. Once it has opened, `session` holds it and this is nil.
    private var connection: (any SessionConnection)?
    private var discarding: [String: any SessionConnection] = [:]
    private var backoff = Backoff(first: 0.25, ceiling: 5)
    /// When to try to connect again, or to give up waiting for the lead.
    private var deadline = Seconds.infinity
    /// An input that was cut off sends its last presses again, perhaps before the listener was there for the first.
    private var recentCheers: RecentEvents

    package init(hub: Hub, node: Node, backlog: Seconds, open: @escaping Opener) {
        self.hub = hub
        self.node = node
        self.backlog = backlog
        self.open = open
        markerTopic = node.topics.topic(below: Marker.path)
        session = KeptSession(named: "mqtt", hub: hub, node: node)
        subscriptions = ForeignSubscriptions(scheduler: hub.scheduler)
        recentCheers = RecentEvents(capacity: hub.rules.limits.eventIDs)
        session.watchForOldSaves()
        session.deal = { [unowned self] in deal(with: $0) }
        session.notify = { [unowned self] notice in
            if case .dropped = notice { subscriptions.messagesLost() }
            notify(notice)
        }
        node.inbound.beforeMessage = { [unowned self] message, isReplay in
            if !isReplay {
                listenerHeard(message)
            } else if session.hasDroppedNothing {
                spell?.lockstep.listenerReread(message)
            }
        }
        node.afterMessage = { [unowned self] in listenerFinishedMessage() }
        hub.feed.source = self
        hub.beforeLeading { [unowned self] in Lead(of: self) }
    }

    /// Messages and events that have come, and whose effects the broker does not have yet.
    package var waitingCount: Int { isLeading ? session.messagesInHand + (spell?.lockstep.waitingCount ?? 0) : 0 }

    /// For a gateway that is stopping. It deals with all that has been sent so far, and leaves the rest to the next leader.
    package func finish(then done: @escaping () -> Void) {
        isFinishing = true
        guard isLeading, let spell else { return done() }
        // Every room's stats count its likes and reactions, so the session keeps them all during a handover. That is
        // worth doing only if a successor is already there.
        if node.hasSuccessor { for kind in [Signal.Kind.like, .reaction] { spell.wanted.add(kind, in: nil) } }
        spell.finish(then: done)
    }

    /// For one that has waited long enough for that. It finishes only the batch in hand.
    package func cutFinishingShort() { spell?.end() }

    /// Call it every `Timing.tick`.
    package func tick() {
        recentCheers.forget(at: hub.scheduler.now)
        if hub.scheduler.now >= deadline {
            deadline = .infinity
            if isLeading { connect() } else { spell = nil }
        }
        guard isLeading else { return }
        session.tick()
        spell?.tick()
        if !isBehind { subscriptions.tick() }
        if spell?.lockstep.isSwamped == true { node.endRun(because: "its kept session is not keeping up") }
    }

    // MARK: Leading

    fileprivate func start() {
        isLeading = true
        deadline = .infinity
        let spell = spell ?? makeSpell()
        self.spell = spell
        spell.wanted = wanted
        session.showsLosses = node.guarantees.numbersPackets
        session.awaitsEffects = node.guarantees.numbersPackets
        subscriptions.usesIDs = node.guarantees.copiesForEachFilter
        node.claimSessions()
        session.whenKnown { [unowned self] in connect() }
    }

    fileprivate func stop() {
        isLeading = false
        deadline = .infinity
        subscriptions.connection = nil
        connection.take()?.disconnect()
        session.close()
        spell.take()?.stop()
        hub.tables.sendWhatWaits()
        node.giveUpSessions()
        // What was not acknowledged will come again, and must then not pass for a repeat.
        recentCheers = RecentEvents(capacity: hub.rules.limits.eventIDs)
    }

    private func makeSpell() -> SessionSpell {
        SessionSpell(of: session, keeping: wanted, hub: hub, node: node) { [unowned self] in deliver($0, in: $1) }
    }

    // MARK: The connection

    private func connect() {
        guard !isFinishing else { return }
        if let clientID = session.clientID, backlog > 0 { return connect(as: clientID, isNew: false) }
        if session.storedRecord != nil, backlog > 0 { notify(.wentBack) }
        connectAfresh()
    }

    /// Each epoch has an id of its own, so that a stale session in a bridged broker is never resumed.
    private func connectAfresh() {
        if let former = session.storedRecord {
            for clientID in [former.clientID, former.formerClientID] { clientID.map(discard) }
        }
        connect(as: SessionRecord.Value().clientID, isNew: true)
    }

    private func connect(as clientID: String, isNew: Bool) {
        let terms = SessionTerms(clientID: clientID, expiry: Int(backlog.rounded(.up)))
        connection = open(terms) { [unowned self] event in
            switch event {
            case .opened(isResumed: false, _) where !isNew:
                connection.take()?.disconnect()
                notify(.missing)
                connectAfresh()
            case .opened(let isResumed, let expiry):
                if let expiry, expiry < terms.expiry { notify(.expiresSooner(seconds: expiry)) }
                opened(as: clientID, isResumed: isResumed)
            case .subscribed(let filter, let refusal):
                if let refusal { notify(.refused(filter: filter, reason: refusal)) }
                spell?.subscribed(to: filter)
            case .batch(let messages): session.received(messages)
            case .confirmed: session.confirmed()
            case .closed(let reason, let isResumingRefused):
                closed(because: reason, isGone: isResumingRefused && !isNew)
            }
        }
    }

    private func opened(as clientID: String, isResumed: Bool) {
        guard !isFinishing, let connection = connection.take() else { return }
        backoff.reset()
        let isResumed = session.opened(connection, as: clientID, isResumed: isResumed)
        subscriptions.connection = session
        // After the tasks' subscriptions and before the first marker, so that no message after that comes by both an old
        // filter and a new one.
        hub.scheduler.atEndOfTurn { [self, spell] in
            guard self.spell === spell else { return }
            session.dropInheritedFilters { !node.topics.contains($0) }
            spell?.sessionOpened(isResumed: isResumed)
        }
    }

    private func closed(because reason: String, isGone: Bool) {
        // Most likely another leader has taken it, and to take it back would start a fight.
        guard connection.take() != nil else { return node.endRun(because: "its kept session has ended: \(reason)") }
        guard !isGone else {
            notify(.missing)
            return connectAfresh()
        }
        notify(.unreachable(reason: reason))
        deadline = hub.scheduler.now + backoff.next()
    }

    private func discard(_ clientID: String) {
        discarding[clientID] = open(SessionTerms(clientID: clientID, expiry: 0)) { [weak self] _ in
            self?.discarding.removeValue(forKey: clientID)?.disconnect()
        }
    }

    // MARK: Messages

    private func deal(with message: MQTTMessage) -> Bool {
        guard node.topics.contains(message.content.topic) else {
            subscriptions.heard(message, isBeforeSubscribing: spell?.lockstep.passed.session == 0)
            return true
        }
        return spell?.sessionBrought(message) ?? false
    }

    private func listenerHeard(_ message: Publication) {
        if !isLeading { prepareToLead(hearing: message) }
        spell?.listenerHeard(message)
    }

    /// Starts recording what the listener hears as soon as no other gateway is known to lead. If the session turns out
    /// to be missing, as on a bridged broker or one that restarted empty, that is the only copy of what was sent while
    /// nobody led.
    private func prepareToLead(hearing message: Publication) {
        if message.topic == markerTopic, Marker(message)?.isLast == true, node.hearsEverything {
            spell = makeSpell()
            deadline = hub.scheduler.now + Self.longestStop
        } else if deadline == .infinity {
            spell = hub.standing == .following ? nil : spell ?? makeSpell()
        }
    }

    private func listenerFinishedMessage() {
        spell?.lockstep.listenerFinishedMessage()
        session.reviewWait()
        session.carryOn()
    }

    private func deliver(_ event: RoomEvent, in place: Place) {
        if let cheer = event.cheer, let room = place.room, recentCheers.isRepeat(cheer, in: room, at: hub.scheduler.now)
        {
            return
        }
        hub.feed.deliver(event, in: place)
    }
}

extension RootSession: TaskSource {
    package var isBehind: Bool { isLeading && spell?.isBehind == true }

    package func hear(_ event: RoomEvent, in place: Place) {
        if isLeading || event.isKept { spell?.lockstep.hubSaid(event, in: place) }
    }

    package func holdsEvent(about user: RoomUser) -> Bool { spell?.lockstep.holdsEvent(about: user) ?? false }

    package func checkpoint() { session.checkpoint() }
}

/// For topics outside the root.
extension RootSession: MQTTClient {
    package var heardUntil: Timestamp? { session.heardUntil }
    package var hasMissedNothing: Bool { session.hasMissedNothing && spell?.hasCaughtUp == true }

    package func subscribe(to filter: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        subscriptions.add(filter, hear: hear)
    }

    /// It need not wait for a later connection, since the session will bring its cause again.
    package func publish(_ publication: Publication) { node.publishForTask(publication) }

    package func publishState(_ publication: Publication) { node.publishForTask(publication) }
}

private final class Lead: LeaderTask {
    private unowned let session: RootSession

    init(of session: RootSession) {
        self.session = session
        session.start()
    }

    func stop(because reason: LeaderTaskEnd) { session.stop() }
}
