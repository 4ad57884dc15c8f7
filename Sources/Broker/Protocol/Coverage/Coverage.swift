import MQTT
import Rooms
import Signals
import Time

/// What a node must do as its coverage changes.
protocol CoverageDelegate: AnyObject {
    func hear(_ message: Publication, isReplay: Bool)
    func isManaged(_ room: RoomName) -> Bool
    /// Whether this gateway has something there to look after.
    func isLookingAfter(_ scope: Scope) -> Bool
    var scopesLookedAfter: [Scope] { get }
    /// Drops what is held of these scopes and no longer heard.
    func forget(_ scopes: [Scope])
    /// The runs that are online are known, so it can be decided whether to hear everything.
    func gatewaysLoaded()
    func loadEnded()
    func roundStarted()
    func roundEnded(wasRepairing: Bool)
    func roundSettled(_ absence: Absence)
    func listenerIsSpent()
}

/// Keeps what a gateway hears and holds in step with what it has a use for: subscribes, then loads, and later lets go.
final class Coverage {
    /// A broker may have no connection to spare until this gateway stops leading.
    private static let longestReaderFailure: Seconds = 5

    unowned var delegate: (any CoverageDelegate)?
    let watches: Watches
    let session: Session
    private(set) var rounds = Rounds()
    private(set) var knowsGateways = false
    private let filters: Filters
    private let main: Loader
    /// Loads everything for a gateway that is serving already, or small rooms while `main` has a large one.
    private let spare: Loader
    private let inquiries: Inquiries
    private let surveys: Surveys
    private var sequence = PacketSequence()
    private var isListening = false
    private var isHearingOwn = false
    private var hasBeenRefused = false
    private var awaited: Set<Scope> = []
    private var awaitsGateways = false
    private var loaderOfEverything: Loader?
    /// Filters to replay once, outside any round.
    private var errands: Set<String> = []
    private var isRepeatsTurn = false
    private var isInquirysTurn = false
    /// The runs that were known to be alive when the round began.
    private var expectedRuns: [RunID] = []
    private var reported: LoadOutcome?
    /// Spares each live message the work of `advance`.
    private var mayAdvance = false

    init(_ session: Session) {
        self.session = session
        watches = Watches(decisions: session.decisions)
        filters = Filters(session)
        inquiries = Inquiries(session)
        surveys = Surveys(session)
        main = Loader(.main, session: session)
        spare = Loader(.spare, session: session)
        for loader in [main, spare] { loader.hear = { [unowned self] in replayed($0) } }
    }

    var isLoading: Bool { !main.isIdle || !spare.isIdle }

    func hears(_ subject: Subject) -> Bool { subject.scopes.contains(where: watches.hears) }

    func hold(_ scope: Scope) {
        watches.hold(scope, at: session.now)
        if !watches.knowsEverything { mayAdvance = true }
    }

    func release(_ scope: Scope) { watches.release(scope, at: session.now) }

    func replay(_ filter: String) {
        errands.insert(filter)
        mayAdvance = true
    }

    /// Does the work once all that is retained there has been heard. It is dropped with the connection.
    func confirm(_ filters: @autoclosure () -> [String], then work: @escaping () -> Void) {
        if session.method.provesAbsence, rounds.isComplete {
            work()
        } else if isListening {
            inquiries.add(Inquiries.Question(filters: filters(), answered: work))
        }
    }

    func survey(_ room: RoomName, for user: UserID?, then work: @escaping ([Publication]) -> Void) {
        surveys.add(room, for: user, then: work)
        mayAdvance = true
    }

    // MARK: The connections

    func listenerOpened() {
        dropConnections()
        isListening = true
        mayAdvance = true
        filters.startOver(taking: watches.hearsEverything ? .everything : .scopes)
        watches.startOver()
        rounds.askForOne()
    }

    func stoppedListening() {
        dropConnections()
        knowsGateways = false
        hasBeenRefused = false
        reported = nil
        rounds.stoppedListening()
    }

    func subscribed(to filter: String, isGranted: Bool) {
        filters.answered(filter, isGranted: isGranted)
        mayAdvance = true
    }

    /// How many messages the broker is known to have dropped before this one.
    func noteArrival(of id: Int) -> Int {
        guard session.guarantees.numbersPackets, case let missed = sequence.missed(before: id), missed > 0 else {
            return 0
        }
        suspectLoss()
        return missed
    }

    /// If a run older than ours appears live and was not in the replay, the replay was incomplete.
    func appeared(_ run: RunID) {
        guard !session.guarantees.numbersPackets, knowsGateways, let own = session.runs.own, run < own,
            !session.replayedRuns.contains(run)
        else { return }
        suspectLoss()
    }

    func receivedLive(_ message: MQTTMessage) {
        guard filters.takes(message) else { return }
        if isLoading { for loader in [main, spare] { loader.heardLive(message.content) } }
        inquiries.note(message.content, isReplay: false)
        delegate?.hear(message.content, isReplay: false)
    }

    func fenceHeardLive(_ message: Publication) {
        guard let number = session.fence(in: message)?.number else { return }
        mayAdvance = true
        filters.fenceReturned(number)
        for loader in [main, spare] { loader.fenceHeardLive(number) }
    }

    func received(_ message: MQTTMessage, on reader: Reader) {
        let loader = reader.role == .main ? main : spare
        if loader.isIdle, message.content.isRetained, session.method.isInOrder {
            // A short replay came in order when the broker was probed, but this one has not.
            session.guarantees.replaysInOrder = false
            suspectLoss()
        }
        loader.received(message, from: reader.node)
    }

    func readerClosed(_ reader: Reader) { (reader.role == .main ? main : spare).connectionClosed(to: reader.node) }

    func tick() {
        mayAdvance = true
        letGoOfUnused()
        guard isListening else { return }
        filters.tick()
        for loader in [main, spare] { loader.tick() }
        let failingSince = min(main.failingSince ?? .infinity, spare.failingSince ?? .infinity)
        if session.now > failingSince + Self.longestReaderFailure { delegate?.listenerIsSpent() }
        guard !inquiries.hasUnheard else { return }
        let wasRepairing = rounds.settle(at: session.now, repeats: !session.guarantees.numbersPackets)
        guard let wasRepairing else { return }
        let runs = rounds.outcome == .partial ? session.replayedRuns : nil
        delegate?.roundSettled(Absence(includesUnretained: wasRepairing, onlyOfRuns: runs))
    }

    /// Takes whatever steps can be taken now.
    func advance() {
        while mayAdvance {
            mayAdvance = false
            if watches.hearsEverything, !wantsEverything { narrow() }
            guard isListening else { return }
            if !filters.isBusy, !session.upkeep.forgetting.isUnderWay { adjustFilters() }
            guard filters.subscribed.contains(filters.taken) else { return }
            if rounds.isDue(at: session.now) { startRound() }
            if rounds.isRunning, hasLoadedForRound, !inquiries.needsSample { finishRound() }
            if main.isIdle, isListening { loadNext() }
            if spare.isIdle, isListening { overtake() }
        }
    }

    // MARK: Subscribing

    /// A broker that will not take a subscription for each scope may still take one for all.
    private var wantsEverything: Bool { hasBeenRefused || watches.wantsEverything(at: session.now) }

    private func adjustFilters() {
        guard filters.subscribed.contains(filters.taken) else { return filters.subscribe(filters.taken) }
        if watches.hearsEverything { return nowHearsOwn() }
        guard knowsGateways else { return }
        let wanted: Filters.Breadth = wantsEverything ? .everything : .scopes
        if !filters.subscribed.contains(wanted) {
            filters.subscribe(wanted)
        } else if wanted == .scopes, case let scopes = watches.takeToSubscribe(), !scopes.isEmpty {
            filters.subscribe(to: scopes) { [unowned self] isGranted in
                if isGranted { watches.subscribed(to: scopes) } else { hasBeenRefused = true }
                if isGranted, !watches.hasAnyToSubscribe { nowHearsOwn() }
            }
        } else if filters.taken != wanted {
            filters.changeOver(to: wanted)
        } else if wanted == .everything {
            filters.unsubscribe(.scopes)
            filters.unsubscribe(from: watches.startHearingEverything())
            session.decisions.act(.notice(.hearsEverything(true)))
            rounds.askForOne()
            nowHearsOwn()
        } else {
            filters.unsubscribe(.everything)
            nowHearsOwn()
        }
    }

    private func nowHearsOwn() {
        if !isHearingOwn { session.decisions.act(.startPublishing) }
        isHearingOwn = true
    }

    private func narrow() {
        loaderOfEverything.take()?.stop()
        let lookedAfter = delegate?.scopesLookedAfter ?? []
        lookedAfter.forEach(hold)
        watches.stopHearingEverything()
        lookedAfter.forEach(release)
        session.decisions.act(.notice(.hearsEverything(false)))
        delegate?.forget([.everything])
        if isListening { rounds.askForOne() }
    }

    private func letGoOfUnused() {
        let dropped = watches.dropUnused(at: session.now) { delegate?.isLookingAfter($0) == true }
        guard !dropped.isEmpty else { return }
        if isListening { filters.unsubscribe(from: dropped.filter(\.isSubscribed).map(\.scope)) }
        awaited.subtract(dropped.map(\.scope))
        inquiries.stoppedHearing(dropped.map(\.scope))
        if !watches.hearsEverything { delegate?.forget(dropped.map(\.scope)) }
    }

    private func dropConnections() {
        isListening = false
        isHearingOwn = false
        inquiries.connectionLost()
        sequence = PacketSequence()
        loaderOfEverything = nil
        for loader in [main, spare] { loader.stop() }
    }

    // MARK: Loading

    func suspectLoss() {
        reported = nil
        rounds.lostLiveMessages(at: session.now)
    }

    private func startRound() {
        guard !sequence.needsFreshConnection else {
            isListening = false
            return session.decisions.act(.renewListener)
        }
        loaderOfEverything.take()?.stop()
        rounds.start()
        session.roundStarted()
        expectedRuns = session.guarantees.numbersPackets ? [] : session.runs.livingPeers
        delegate?.roundStarted()
        awaitsGateways = !watches.hearsEverything
        awaited = watches.hearsEverything ? [.everything] : Set(watches.all)
        inquiries.roundStarted(for: awaited)
        guard watches.hearsEverything else { return awaited.forEach(watches.loadAgain) }
        if rounds.hasLoaded && !watches.knowsEverything { loadEverything(with: spare) }
    }

    /// A gateway that starts as the leader or the next in line is not ready until it has everything.
    private var hasLoadedForRound: Bool {
        !awaitsGateways && awaited.isEmpty && (rounds.hasLoaded || watches.hearsEverything || !wantsEverything)
    }

    private func loadNext() {
        if awaitsGateways { return loadGateways() }
        if awaited.contains(.everything), loaderOfEverything == nil { return loadEverything(with: main) }
        if rounds.isRunning, hasLoadedForRound, inquiries.needsSample { return inquire() }
        isRepeatsTurn.toggle()
        let hasInquiries = !rounds.isRunning && !inquiries.isEmpty
        if errands.isEmpty && !hasInquiries || !isRepeatsTurn,
            case let scopes = watches.takeToLoad(isRepeatsTurn: isRepeatsTurn),
            !scopes.isEmpty
        {
            load(scopes, with: main)
        } else if hasInquiries, errands.isEmpty || isInquirysTurn {
            isInquirysTurn = false
            inquire()
        } else if let filter = errands.popFirst() {
            isInquirysTurn = true
            main.start([[filter]]) { [unowned self] _ in ended(.whole) }
        } else if !surveys.isEmpty {
            surveys.start(with: main) { [unowned self] in mayAdvance = true }
        } else if watches.knowsEverything, rounds.isSettled, !rounds.isDue(at: session.now), !surveys.areRecent {
            // The reader is closed only now, so that a replay which goes on after its fence is still noticed.
            main.stop()
        }
    }

    private func overtake() {
        guard !main.isIdle else { return spare.stop() }
        guard rounds.hasLoaded, session.now >= main.startedAt + Timing.tick, case let scopes = watches.takeFirstLoads(),
            !scopes.isEmpty
        else { return }
        load(scopes, with: spare)
    }

    private func loadGateways() {
        main.start([session.topics.common]) { [unowned self, round = rounds.number] outcome in
            if round == rounds.number { awaitsGateways = false }
            knowsGateways = true
            ended(outcome)
            delegate?.gatewaysLoaded()
        }
    }

    private func loadEverything(with loader: Loader) {
        loaderOfEverything = loader
        // What it was loading is part of this.
        if !loader.isIdle { loader.stop() }
        loader.start(session.topics.retainedState) { [unowned self] outcome in
            loaderOfEverything = nil
            awaited = []
            knowsGateways = true
            spare.stop()
            ended(outcome)
        }
    }

    private func load(_ scopes: [Scope], with loader: Loader) {
        let filters = scopes.map(session.topics.filter)
        // The rest of a managed room is judged by its settings.
        let managed = scopes.compactMap(\.room).filter { delegate?.isManaged($0) == true }
        let settings = managed.map { session.topics.topic(below: SettingsRecord.topic(of: $0)) }
        loader.start(settings.isEmpty ? [filters] : [settings, filters], holdingPositions: true) {
            [unowned self, round = rounds.number] outcome in
            for scope in scopes {
                watches.loaded(scope)
                if round == rounds.number { awaited.remove(scope) }
                if awaited.contains(scope) { watches.loadAgain(scope) }
            }
            ended(outcome)
        }
    }

    private func inquire() {
        let filters = inquiries.startBatch()
        guard !filters.isEmpty else { return }
        main.start([filters], holdingPositions: true) { [unowned self] outcome in
            ended(inquiries.finishBatch(loaded: outcome) ?? .whole)
        }
    }

    private func replayed(_ message: Publication) {
        inquiries.note(message, isReplay: true)
        delegate?.hear(message, isReplay: true)
    }

    private func ended(_ outcome: LoadOutcome) {
        mayAdvance = true
        delegate?.loadEnded()
        rounds.loadEnded(outcome, at: session.now)
        if outcome != .whole, rounds.hasLoaded, !rounds.isRunning { report() }
    }

    private func finishRound() {
        mayAdvance = true
        let unreplayed = Set(expectedRuns).intersection(session.runs.livingPeers).subtracting(session.replayedRuns)
        if !unreplayed.isEmpty { rounds.loadEnded(.partial, at: session.now) }
        let wasRepairing = rounds.isRepairing
        guard rounds.finish(afterMessages: session.replayedCount, at: session.now) else { return }
        if watches.hearsEverything { watches.loadedEverything() }
        report()
        delegate?.roundEnded(wasRepairing: wasRepairing)
    }

    private func report() {
        if reported != rounds.outcome { session.decisions.act(.notice(.loaded(rounds.outcome))) }
        reported = rounds.outcome
    }
}
