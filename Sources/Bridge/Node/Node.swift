import MQTT
import Rooms
import Signals
import Text
import Time

/// One gateway's side of the protocol, with no socket, clock or log: it is told what happened and when, and leaves
/// what should be done in its context's `actions`.
final class Node {
    /// The ids of the two kinds of subscription. A replay's also repeats live messages for a moment.
    static let (live, replay) = (1, 2)

    let context: NodeContext
    let holdings: Holdings
    let positions: PositionLedger
    let claims: ClaimLedger
    let pulse: Pulse
    let duties: Duties
    var recentEvents: RecentEvents
    private(set) var isLeader = false
    private var loader: Loader
    private var seats = Seats()
    private var sequence = PacketSequence()
    /// When a QoS 1 message last came; nil while there is no listening connection.
    private var lastHeard: Seconds?
    private var hasWithdrawn = false

    init(settings: BridgeSettings) {
        context = NodeContext(settings: settings)
        holdings = Holdings(context)
        positions = PositionLedger(context, holdings: holdings)
        claims = ClaimLedger(context, holdings: holdings, positions: positions)
        pulse = Pulse(context, claims: claims)
        duties = Duties(context, claims: claims, positions: positions)
        recentEvents = RecentEvents(capacity: settings.limits.eventIDs)
        loader = Loader(stageCount: context.topics.retainedState.count)
    }

    var isReady: Bool { context.runs.own != nil && loader.hasLoaded && !hasWithdrawn }
    var isRosterComplete: Bool { loader.isComplete }

    func apply(_ settings: BridgeSettings) {
        let old = context.settings
        (context.settings, recentEvents.capacity) = (settings, settings.limits.eventIDs)
        if isLeader { duties.settingsChanged(from: old) }
    }

    // MARK: The connections

    func runStarted(_ run: RunID) {
        context.runs.start(run, at: context.now)
        pulse.runStarted()
        holdings.runStarted()
        positions.mayBeOutOfStep = false
    }

    func runStopped() {
        stoppedListening()
        if let run = context.runs.stop(at: context.now) { pulse.runStopped(run) }
        reviewLeadership()
    }

    /// A new connection is subscribed to everything live. Comes after `runStarted`.
    func startedListening() {
        (sequence, lastHeard) = (PacketSequence(), context.now)
        context.runs.startedListening(at: context.now)
        claims.startedListening()
        duties.resubscribe(isNewConnection: true)
        follow(loader.startedListening(at: context.now))
    }

    func stoppedListening() {
        lastHeard = nil
        positions.mayBeOutOfStep = true
        loader.stoppedListening()
        reviewLeadership()
    }

    func received(_ message: MQTTMessage) {
        guard !hasWithdrawn else { return }
        if message.id > 0 { noteArrival(of: message.id) }
        if let id = message.subscription, id >= Duties.firstSubscription {
            return duties.heard(message.content, on: id)
        }
        let isReplay = message.subscription == Self.replay
        guard !isReplay || message.content.isRetained else { return }
        if isReplay && message.id == 0 { loader.replayedAtQoS0(topic: message.content.topic) }
        do {
            try read(message.content, isReplay: isReplay)
        } catch {
            // Clearing a retained message from a wrong topic is the remedy, not another mistake.
            guard !(message.content.isRetained && message.content.payload.isEmpty) else { return }
            context.act(.notice(.refused(topic: message.content.topic, error)))
        }
    }

    func acknowledged(_ receipt: Receipt) {
        switch receipt {
        case .heartbeat(let sentAt): pulse.acknowledged(sentAt: sentAt)
        case .withdrawal(let subject): holdings.withdrawalAcknowledged(subject)
        }
    }

    func tick() {
        recentEvents.forget(at: context.now)
        guard context.runs.own != nil, !hasWithdrawn else { return }
        guard pulse.isAlive else { return context.act(.restart(reason: "no heartbeat was acknowledged for 15 s")) }
        pulse.tick(isListening: lastHeard != nil)
        holdings.tick()
        guard let lastHeard else { return }
        guard context.now < lastHeard + Timing.silence else {
            // Not even our own heartbeats are coming.
            context.act(.notice(.heardNothing))
            stoppedListening()
            return context.act(.renewListener)
        }
        follow(loader.tick(at: context.now))
        claims.tick()
        positions.tick()
        duties.tick()
        reviewLeadership()
        sweep()
    }

    // MARK: This gateway's apps

    func join(_ place: Place, as member: Signal) throws(Refusal) -> Seat {
        let subject = Subject.member(place, member.user)
        if !holdings.contains(subject) { try claims.admit(place) }
        let (seat, isFirst) = seats.take(subject)
        var claim = member
        claim.time = context.wall
        if isFirst && !hasWithdrawn { holdings.hold(subject, as: .claim(SharedSignal(claim))) }
        return seat
    }

    func leave(_ seat: Seat) {
        guard let subject = seats.giveUp(seat) else { return }
        holdings.release(subject)
        claims.released(subject)
    }

    func setTally(_ count: Int, at address: DoorAddress) {
        guard !hasWithdrawn else { return }
        context.announce(context.tallies.set(count, at: address, holder: ClaimLedger.thisGateway))
        if count > 0 {
            holdings.hold(.tally(address), as: .tally(count))
        } else {
            holdings.release(.tally(address))
        }
    }

    /// Takes back all that this run has on the broker, and does nothing more afterwards.
    func withdrawEverything() {
        duties.withdraw(leaving: holdings.subjects)
        hasWithdrawn = true
        reviewLeadership()
        positions.withdrawAll { holdings.contains($0) || claims.hasOwn($0) }
        for subject in holdings.subjects { holdings.release(subject) }
        if let run = context.runs.own { context.act(.publish(.deletion(of: context.topics.heartbeat(run)).by(run))) }
    }

    // MARK: Loading and leading

    func fenceReturned(_ fence: Publication) {
        guard let number = fence.payload.text.flatMap({ Int($0) }) else { return }
        // A broker with upgrade_outgoing_qos delivers both fences at QoS 1.
        let sentQoS = fence[property: "qos"] == "0" ? 0 : 1
        follow(loader.fenceReturned(number, qos: sentQoS, at: context.now))
    }

    func reviewLeadership() {
        guard isLeader != (isReady && context.runs.mayLead(at: context.now)) else { return }
        isLeader.toggle()
        context.announce(.leadership(isLeader))
        if isLeader { duties.start() } else { duties.stop() }
    }

    private func noteArrival(of id: Int) {
        lastHeard = context.now
        let missed = sequence.missed(before: id)
        guard missed > 0 else { return }
        context.act(.notice(.dropped(count: missed)))
        context.runs.forgiveSilence(at: context.now)
        positions.mayBeOutOfStep = true
        loader.lost(missed, at: context.now)
    }

    private func follow(_ actions: [Loader.Action]) {
        for action in actions {
            switch action {
            case .startPass: context.pass += 1
            case .request(let stage, let number):
                context.act(.load(filter: context.topics.retainedState[stage], fences: fences(number, qos: [0, 1])))
            case .fenceAgain(let number): context.act(.load(filter: nil, fences: fences(number, qos: [1])))
            case .renewListener:
                lastHeard = nil
                context.act(.renewListener)
            case .finished(let isComplete):
                positions.loadFinished()
                positions.sweep(where: context.runs.wasOwn)
                context.act(.notice(.loaded(isComplete: isComplete)))
                if isLeader { context.act(.assertStatus) }
                duties.resubscribe(isNewConnection: false)
                reviewLeadership()
            case .settled:
                pulse.removeAbsent()
                claims.removeAbsent()
                positions.removeAbsent()
            }
        }
    }

    private func fences(_ number: Int, qos levels: [Int]) -> [Publication] {
        guard let run = context.runs.own else { return [] }
        return levels.map { qos in
            var fence = Publication(context.topics.fence(run), Bytes(String(number)))
            fence.qos = qos
            return fence.with("qos", String(qos))
        }
    }

    private func sweep() {
        guard isLeader, context.now >= context.runs.startedAt + Timing.warmUp else { return }
        // A run that we never heard of is dead only if we have heard everything.
        func isDead(_ run: RunID) -> Bool {
            context.runs.hasEnded(run) || loader.isSettled && !context.runs.isOnline(run)
        }
        claims.sweep(where: isDead)
        positions.sweep(where: isDead)
    }
}
