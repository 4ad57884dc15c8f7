import Containers
import MQTT
import Rooms
import Signals
import Text
import Time

/// A session that a broker keeps for whoever leads. A batch of its messages is acknowledged only once our own broker has
/// all that they caused, so the next leader is sent whatever this one has not finished.
///
/// Its owner makes the connections, and deals with each message.
final class KeptSession {
    /// While nothing is written, the cursor is written this often, so that its time says when the leader was last there.
    private static let idleInterval: Seconds = 5
    /// A load that is not whole by then may never be.
    private static let longestRepair: Seconds = 3

    /// False if the message must wait, and then `carryOn` is to be called when it need not.
    var deal: (MQTTMessage) -> Bool = { _ in true }
    var notify: (SessionNotice) -> Void = { _ in }
    /// While it is set, messages are taken to have been sent at any time since.
    var backlogSince: Timestamp?
    /// The broker numbers messages as it queues them, so a gap in their ids is a loss.
    var showsLosses = false
    /// A broker that sends one message at a time would be slowed to a crawl by waiting for each one's effects.
    var awaitsEffects = true
    private(set) var hasDroppedNothing = true
    private var isResumed = false

    private let name: String
    private unowned let hub: Hub
    private unowned let node: Node
    private let sessions: RetainedTable<SessionRecord>
    private let cursors: RetainedTable<CursorRecord>
    private var link: Link?
    private var wait: Wait?
    private var hasGoneBack = false

    /// All that lasts only as long as one connection.
    private final class Link {
        let connection: any SessionConnection
        let slicedWork: SlicedWork
        var record: SessionRecord.Value
        /// Its `dealtWith` moves with each message, and is written now and then.
        var cursor: CursorRecord.Value
        var numbering: Numbering
        var filters: Set<ExactText> = []
        var batch = Queue<(message: MQTTMessage, number: MessageNumber?)>()
        var stage = Stage.reading
        /// The batch's first message has been given to the tasks, which are taking it in slices.
        var isSlicing = false
        /// The node's count of writes, as of the last cursor whose answer was awaited.
        var committedWrites: Int?
        var acknowledged = 0
        var awaitingConfirmation: Int?
        var nextConfirming: Seconds = 0
        var lastWritten: CursorRecord.Value?
        var nextWriting: Seconds = 0
        var endsBacklog = false
        var onFinish: (() -> Void)?

        init(
            _ connection: any SessionConnection, record: SessionRecord.Value, cursor: CursorRecord.Value,
            slicedWork: SlicedWork
        ) {
            self.connection = connection
            self.record = record
            self.cursor = cursor
            self.slicedWork = slicedWork
            numbering = Numbering(confirmed: cursor.confirmed)
        }
    }

    private final class Wait {
        let until: Seconds
        let work: () -> Void
        var isAsking = false

        init(until: Seconds, work: @escaping () -> Void) {
            self.until = until
            self.work = work
        }
    }

    private enum Stage { case reading, dealing, waiting, committing }

    /// `name` is the broker's section of bridge.yml.
    init(named name: String, hub: Hub, node: Node) {
        self.name = name
        self.hub = hub
        self.node = node
        sessions = hub.tables.table(of: SessionRecord.self)
        cursors = hub.tables.table(of: CursorRecord.self)
    }

    /// Nil if there is none, or if its numbers can no longer be trusted.
    var record: SessionRecord.Value? { hasGoneBack ? nil : sessions[name] }
    var hasMissedNothing: Bool { link != nil && isResumed && hasDroppedNothing }
    var storedRecord: SessionRecord.Value? { sessions[name] }

    /// Nil if the session is not known to have been read.
    var heardUntil: Timestamp? { record.flatMap(cursor(of:))?.time }
    /// The id that a later connection must have to resume it.
    var clientID: String? { record?.clientID }
    /// A batch that only awaits its acknowledgement counts as one.
    var messagesInHand: Int { isBetweenBatches ? 0 : max(link?.batch.count ?? 0, 1) }
    var isBetweenBatches: Bool { link?.stage ?? .reading == .reading }

    /// Waits until the tables are what the broker has, since a backlog is judged by them. `close` ends the wait.
    func whenKnown(_ work: @escaping () -> Void) {
        wait = Wait(until: hub.scheduler.now + Self.longestRepair, work: work)
        reviewWait()
    }

    func reviewWait() {
        guard let wait, !wait.isAsking, node.mayUseSessions,
            node.isRosterComplete && hub.tables.isAtRest || hub.scheduler.now >= wait.until
        else { return }
        wait.isAsking = true
        let finish = { [weak self] in if self?.wait === wait { self?.wait.take()?.work() } }
        guard sessions[name] == nil || cursors[name] == nil else { return finish() }
        // A load may have left them out without a sign.
        node.confirm(.record(SessionRecord.topic(of: name))) { [node, name] in
            node.confirm(.record(CursorRecord.topic(of: name)), then: finish)
        }
    }

    /// Notices when the broker returns to an old save. Use it only for a session on our own broker, where a cursor that
    /// has gone back means that the session has too.
    func watchForOldSaves() {
        cursors.observe { [unowned self] change in
            guard change.key == name, let cursor = change.value else { return }
            if change.oldValue?.dealtWith.epoch != cursor.dealtWith.epoch {
                hasGoneBack = false
            } else if change.message?.writer == .unknown, change.oldValue?.dealtWith.isAfter(cursor.dealtWith) == true {
                hasGoneBack = true
            }
        }
    }

    // MARK: The connection

    /// Goes on with the session on record, or else begins an epoch. True if it went on.
    @discardableResult
    func opened(_ connection: any SessionConnection, as clientID: String, isResumed: Bool) -> Bool {
        let resumed = isResumed && record?.clientID == clientID ? record : nil
        let session = resumed ?? SessionRecord.Value(clientID: clientID, following: sessions[name])
        let start = CursorRecord.Value(
            dealtWith: MessageNumber(epoch: session.epoch, count: 0), time: hub.scheduler.wall)
        let link = Link(
            connection, record: session, cursor: cursor(of: session) ?? start,
            slicedWork: SlicedWork(.fleets, on: hub.scheduler))
        self.link = link
        hasGoneBack = false
        self.isResumed = resumed != nil
        hasDroppedNothing = true
        backlogSince = resumed == nil ? nil : link.cursor.time
        sessions.set(session, for: name, pace: .always)
        writeCursor(of: link)
        return resumed != nil
    }

    func received(_ messages: [MQTTMessage]) {
        guard let link else { return }
        for message in messages {
            let skipped = message.id > 0 ? link.numbering.take(id: message.id) : 0
            // The next leader must learn of a jump before it is acknowledged.
            if skipped > 0 { link.committedWrites = nil }
            if skipped > 0, showsLosses {
                hasDroppedNothing = false
                notify(.dropped(count: skipped))
            }
            let number = MessageNumber(epoch: link.record.epoch, count: link.numbering.count)
            link.batch.append((message, message.id > 0 ? number : nil))
        }
        link.stage = .waiting
        carryOn()
    }

    func askForConfirmation() {
        guard let link, link.awaitingConfirmation == nil else { return }
        link.nextConfirming = hub.scheduler.now + 1
        link.awaitingConfirmation = link.acknowledged
        link.connection.confirm()
    }

    func endBacklogAfterBatch() { if isBetweenBatches { backlogSince = nil } else { link?.endsBacklog = true } }

    func confirmed() {
        guard let link, let count = link.awaitingConfirmation.take() else { return }
        link.numbering.confirm(upTo: count)
    }

    func tick() {
        reviewWait()
        guard let link else { return }
        if link.acknowledged > link.numbering.confirmed, hub.scheduler.now >= link.nextConfirming {
            askForConfirmation()
        }
        let isDue = hub.scheduler.now >= link.nextWriting || link.lastWritten?.confirmed != confirmedCount(of: link)
        if isDue, node.isAlive { writeCursor(of: link) }
        sessions.renewIfOld(name)
        carryOn()
    }

    /// Ends the connection after the message in hand. Where ids cannot tell a repeat, it finishes the batch.
    func finish(then done: @escaping () -> Void) {
        guard let link, link.stage != .reading else {
            close()
            done()
            return
        }
        link.onFinish = done
        carryOn()
    }

    /// What has been dealt with is put on record, since the broker may send it again.
    func close() {
        wait = nil
        guard let link = link.take() else { return }
        link.slicedWork.cancelAll()
        if node.isAlive { writeCursor(of: link) }
        link.connection.disconnect()
    }

    /// For a broker that is no longer in the file.
    func forget() {
        sessions.set(nil, for: name)
        cursors.set(nil, for: name)
    }

    // MARK: Batches

    func carryOn() {
        guard let link, link.stage == .waiting else { return }
        link.stage = .dealing
        link.slicedWork.drain { [self] in self.link === link && dealWithNext(on: link) }
    }

    private func dealWithNext(on link: Link) -> Bool {
        guard let (message, number) = link.batch.first else {
            commit(link)
            return false
        }
        if showsLosses, !link.isSlicing, let done = link.onFinish {
            close()
            done()
            return false
        }
        if number?.isAfter(link.cursor.dealtWith) != false {
            guard finishDealing(with: message, numbered: number, on: link) else {
                link.stage = .waiting
                return false
            }
            if let number { link.cursor.dealtWith = number }
        }
        _ = link.batch.popFirst()
        return true
    }

    private func finishDealing(with message: MQTTMessage, numbered number: MessageNumber?, on link: Link) -> Bool {
        if !link.isSlicing {
            hub.feed.origin = TaskFeed.Origin(number: number, since: backlogSince, payload: message.content.payload)
            defer { hub.feed.origin = nil }
            // After a freeze, another leader may have had these already.
            guard node.isAlive, deal(message) else { return false }
            if hub.feed.isBusy { hub.feed.afterSlices { [weak self] in self?.carryOn() } }
        }
        link.isSlicing = hub.feed.isBusy
        return !link.isSlicing
    }

    private func commit(_ link: Link) {
        link.stage = .committing
        hub.feed.writeWhatIsGathered()
        guard awaitsEffects, node.writeCount != link.committedWrites else { return acknowledge(link) }
        writeCursor(of: link) { [weak self] in if self?.link === link { self?.acknowledge(link) } }
        link.committedWrites = node.writeCount
    }

    private func acknowledge(_ link: Link) {
        link.stage = .reading
        if link.endsBacklog { backlogSince = nil }
        link.acknowledged = link.numbering.count
        link.connection.acknowledge()
        if let done = link.onFinish { finish(then: done) }
    }

    // MARK: The cursor

    func checkpoint() {
        if let link, link.lastWritten?.dealtWith != link.cursor.dealtWith { writeCursor(of: link) }
    }

    private func cursor(of session: SessionRecord.Value) -> CursorRecord.Value? {
        cursors[name].flatMap { $0.dealtWith.epoch == session.epoch ? $0 : nil }
    }

    /// Where ids do not tell a repeat, the next leader must take every message for new.
    private func confirmedCount(of link: Link) -> Int {
        let isTold = showsLosses || link.numbering.isConsecutiveSinceConfirmed
        return isTold ? min(link.numbering.confirmed, link.cursor.dealtWith.count) : link.cursor.dealtWith.count
    }

    private func writeCursor(of link: Link, then done: (() -> Void)? = nil) {
        hub.feed.writeWhatIsGathered()
        link.cursor.confirmed = confirmedCount(of: link)
        link.cursor.time = backlogSince ?? hub.scheduler.wall
        link.lastWritten = link.cursor
        link.nextWriting = hub.scheduler.now + Self.idleInterval
        cursors.setAtOnce(link.cursor, for: name, then: done)
    }
}

/// The session keeps its subscriptions, so they are on record with it.
extension KeptSession: SubscribingConnection {
    func subscribe(_ subscription: Subscription) {
        guard let link else { return }
        link.filters.insert(ExactText(subscription.filter))
        link.record.filters.insert(ExactText(subscription.filter))
        sessions.set(link.record, for: name)
        link.connection.subscribe(subscription)
    }

    func unsubscribe(_ filter: String) {
        guard let link else { return }
        link.filters.remove(ExactText(filter))
        link.record.filters.remove(ExactText(filter))
        sessions.set(link.record, for: name)
        link.connection.unsubscribe(filter)
    }

    /// Removes those that an earlier leader made and this one has not.
    func dropInheritedFilters(where isMeant: (String) -> Bool = { _ in true }) {
        guard let link else { return }
        link.record.filters.subtracting(link.filters).map(\.text).sorted().filter(isMeant).forEach(unsubscribe)
    }
}
