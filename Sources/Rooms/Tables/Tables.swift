import MQTT
import Signals
import Text
import Time

/// A `RetainedTable` of any kind.
protocol AnyTable: AnyObject {
    var filter: String { get }

    func hear(_ message: TableMessage) throws(Refusal)
    func tick()
    func followRules()
    func leadTaken()
    func sendAll()
    func leadGivenUp()
    func loadStarted()
    func endDoubt(hasLostState: Bool, then finish: @escaping () -> Void)
    /// A leader acts on its records at once, and cannot wait for the load to settle. With `othersHaveLed` while we were away,
    /// what is absent has been deleted, such as a post that they have delivered.
    func loadProvedWhole(othersHaveLed: Bool)
    func removeAbsent(hadGap: Bool)
    func forget(_ scope: Scope)
}

/// All of a gateway's retained tables, and what they share: the way to the broker, and whether it has lost its state.
package final class Tables {
    /// The shipped ACL keeps devices out of this folder. A topic with fewer levels could match the patterns that it
    /// grants them.
    package static let privateFolder = "_gateways/_tables/"
    /// The inputs' notes are a private table too, on the topics where 0.2.0 stored them.
    package static let notesFilter = "_gateways/_notes/+"
    /// Those that lie among a room's own topics, where the manual shows them.
    package static var roomKinds: [any RecordKind.Type] {
        [
            SettingsRecord.self, BanRecord.self, GraceRecord.self, TotalsRecord.self, StatsRecord.self, SeenRecord.self,
            VisitRecord.self, OpeningRecord.self, ZoneRecord.self, ErasureRecord.self,
        ]
    }

    private static let historyTopic = privateFolder + "history"
    private static let echoPatience: Seconds = 5

    unowned let hub: Hub
    let upkeep: SlicedWork
    /// These wait while the broker is behind.
    let sending: SlicedWork
    private(set) var isLeading = false
    /// Numbers the messages, so that a row can tell whether it has been heard since a load began.
    private(set) var messageCount = 0
    private(set) var loadStart = 0
    /// The broker has been out of our hearing, and what it has now is not yet to be believed over what we remember.
    private(set) var isInDoubt = false
    /// As it was when the broker was last lost.
    private(set) var historyBeforeLoss = WriteHistory()
    private var all: [any AnyTable] = []
    private var history = WriteHistory()
    private var brokersHistory = WriteHistory()
    private var term = 0
    private var hasUncountedChange = false
    private var nextCounting = -Seconds.infinity
    private var restoringTables = 0
    private var hasLostState = false
    private var hasBegunLoading = false

    init(of hub: Hub) {
        self.hub = hub
        upkeep = SlicedWork(.presence, on: hub.scheduler)
        sending = SlicedWork(.presence, on: hub.scheduler, backpressure: hub.backend.backpressure)
        for kind in Self.roomKinds { add(kind) }
        add(GlobalBanRecord.self)
        add(DoorRecordRow.self)
    }

    /// A private table must first be asked for before the gateway connects. One that missed the load would pass for empty.
    package func table<Kind>(of kind: Kind.Type) -> RetainedTable<Kind> {
        if let known = all.lazy.compactMap({ $0 as? RetainedTable<Kind> }).first { return known }
        guard Kind.filter.begins(with: Self.privateFolder) || Kind.filter == Self.notesFilter else {
            fatalError("nothing loads \(Kind.filter). Put it under Tables.privateFolder, or among Tables.roomKinds")
        }
        guard !hasBegunLoading else {
            fatalError("the table of \(Kind.filter) has missed its load. Ask for it before the gateway connects")
        }
        add(kind)
        return table(of: kind)
    }

    private func add<Kind: RecordKind>(_ kind: Kind.Type) { all.append(RetainedTable<Kind>(in: self)) }

    /// No table is in the middle of being brought into step with the broker.
    package var isAtRest: Bool { upkeep.isEmpty }

    // MARK: For a table

    var isFollowing: Bool { hub.standing == .following }

    var hearsEverything: Bool { hub.backend.hears(.everything) }

    func send(_ message: Publication, in place: Place?, then done: (() -> Void)? = nil) {
        hub.backend.retain(message, in: place, then: done)
    }

    func warn(_ reason: Refusal, about topic: String) { hub.backend.warn(reason, about: topic) }

    /// How long a record has left by today's rules.
    func lifetime<Kind: RecordKind>(of value: Kind.Value, at key: Kind.Key, as kind: Kind.Type) -> Seconds {
        Kind.lifetime(of: value, at: key, under: hub.rules, now: hub.scheduler.wall) ?? .infinity
    }

    func noteChange() {
        if !hasUncountedChange, isLeading { hub.scheduler.atEndOfTurn(countChange) }
        hasUncountedChange = true
    }

    // MARK: For the hub

    func hear(_ message: TableMessage) {
        messageCount += 1
        let topic = message.content.topic
        guard topic != Self.historyTopic else { return hearHistory(message) }
        do { try all.first { topic.matches(filter: $0.filter) }?.hear(message) } catch {
            // Clearing a retained message from a wrong topic is the remedy, not another mistake.
            if !message.content.isDeletion { hub.backend.report(error, on: topic) }
        }
    }

    func loadReached(_ stage: LoadStage) {
        switch stage {
        case .started: loadStarted()
        case .ended(let isWhole, let isProved):
            let othersHaveLed = isInDoubt && !history.includes(brokersHistory)
            if isInDoubt { judgeBroker(afterWholeLoad: isWhole) }
            if isProved, !hasLostState { for table in all { table.loadProvedWhole(othersHaveLed: othersHaveLed) } }
        case .settled(let hadGap): for table in all { table.removeAbsent(hadGap: hadGap) }
        }
    }

    func lostBroker() {
        isInDoubt = !history.isEmpty
        historyBeforeLoss = history
    }

    func takeLead() {
        isLeading = true
        term = max(hub.scheduler.wall.milliseconds, (history.latestTerm ?? 0) &+ 1)
        for table in all { table.leadTaken() }
    }

    package func sendWhatWaits() { for table in all { table.sendAll() } }

    /// What the tasks have written in stopping is still sent.
    func giveUpLead() {
        sendWhatWaits()
        for table in all { table.leadGivenUp() }
        isLeading = false
    }

    func tick() {
        for table in all { table.tick() }
        countChange()
    }

    func followRules() { for table in all { table.followRules() } }

    func forget(_ scope: Scope) {
        for table in all { table.forget(scope) }
        guard scope == .everything else { return }
        history = WriteHistory()
        historyBeforeLoss = history
        if isInDoubt { endDoubt(hasLostState: false) }
    }

    // MARK: The history

    private func loadStarted() {
        hasBegunLoading = true
        loadStart = messageCount
        if restoringTables == 0 { hasLostState = false }
        if isInDoubt { brokersHistory = WriteHistory() }
        for table in all { table.loadStarted() }
    }

    /// After a load that may have been cut short, only a history that is all there ends the doubt.
    private func judgeBroker(afterWholeLoad isWhole: Bool) {
        if isWhole {
            endDoubt(hasLostState: !brokersHistory.includes(history))
            return
        }
        hub.backend.confirm(.record(Self.historyTopic)) { [self] in
            if isInDoubt, brokersHistory.includes(history) { endDoubt(hasLostState: false) }
        }
    }

    private func hearHistory(_ message: TableMessage) {
        brokersHistory = WriteHistory(message.content.payload)
        if message.writer == .thisRun { nextCounting = -.infinity }
        guard !isInDoubt else { return }
        if !brokersHistory.includes(history) {
            hasUncountedChange = true
        } else if !isLeading {
            hasUncountedChange = false
        }
        history.merge(brokersHistory)
        countChange()
    }

    /// One write is on its way at a time, so a storm of changes makes few.
    private func countChange() {
        // Nothing is written during a doubt or a restoration, because our history would tell every gateway that the
        // broker has lost nothing.
        guard !isInDoubt, restoringTables == 0 else { return }
        guard hasUncountedChange, isLeading, hub.scheduler.now >= nextCounting else { return }
        hasUncountedChange = false
        nextCounting = hub.scheduler.now + Self.echoPatience
        var counted = history
        counted.countChange(inTerm: term)
        send(Publication(Self.historyTopic, counted.payload, retained: true), in: nil)
    }

    private func endDoubt(hasLostState: Bool) {
        isInDoubt = false
        self.hasLostState = hasLostState
        if hasLostState { hub.backend.reportLostState() }
        history.merge(brokersHistory)
        restoringTables += all.count
        for table in all {
            table.endDoubt(hasLostState: hasLostState) { [self] in
                // The history is written after the records, so that a gateway which loads meanwhile still sees the loss
                // and restores its records too.
                if hasLostState { sending.later(tableRestored) } else { restoringTables -= 1 }
            }
        }
    }

    private func tableRestored() {
        restoringTables -= 1
        guard restoringTables == 0, !isInDoubt else { return }
        send(Publication(Self.historyTopic, history.payload, retained: true), in: nil)
    }
}
