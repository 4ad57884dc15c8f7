import MQTT
import Rooms
import Signals
import Text
import Time

/// Turns what the hub sends and claims into publications.
final class Outbound {
    var settings: PresenceSettings
    /// The broker's limit on a packet, if it has named one.
    var largestPacket: Int?
    /// How many messages the tasks and the tables have sent.
    private(set) var writeCount = 0
    private var awaitingAnswer: [Int: () -> Void] = [:]
    private let coverage: Coverage
    private let occupancy: Occupancy
    private let leadership: Leadership
    private let steps: Steps
    private var eventIDs: EventIDs

    init(
        _ settings: PresenceSettings, eventIDPrefix: String, coverage: Coverage, occupancy: Occupancy,
        leadership: Leadership, steps: Steps
    ) {
        self.settings = settings
        self.coverage = coverage
        self.occupancy = occupancy
        self.leadership = leadership
        self.steps = steps
        eventIDs = EventIDs(prefix: eventIDPrefix)
    }

    private var topics: Topics { coverage.session.topics }
    private var run: RunID? { coverage.session.runs.own }
    private var quotas: Quotas { occupancy.quotas }
    private var rosters: Rosters { occupancy.rosters }
    private var ownClaims: OwnClaims { occupancy.ownClaims }
    private var positions: Positions { occupancy.positions }
    private var decisions: Decisions { steps.decisions }
    private var moment: Moment { steps.moment }

    func publish(_ message: Outgoing, in place: Place?, _ delivery: Delivery) throws(Refusal) {
        switch message {
        case .signal(let signal, let room, _) where signal.position != nil && positions.isLate(signal, in: room),
            .report(let signal, let room, _, _) where signal.position != nil && positions.isLate(signal, in: room):
            decisions.act(.send(try fitting(topics.publication(ofLate: signal, in: room)), in: place, delivery))
        case .signal(let signal, let room, let socket): try send(signal, in: room, except: socket, delivery)
        case .report(let signal, let room, let door, let lifetime):
            try checkRoom(forReport: signal, in: room)
            // No device will come to clear it, so the broker keeps it no longer than it can be shown.
            let longest = [lifetime, signal.ttl?.value ?? (signal.kind == .location ? settings.locationTTL : nil)]
            var publication = try fitting(topics.publication(ofReport: signal, in: room, by: door))
            publication.expiry = longest.compactMap(\.self).min().map { Int(min($0, 1e9).rounded(.up)) }
            decisions.act(.send(publication, in: place, delivery, asRun: false))
        case .event(let event):
            decisions.act(.send(try fitting(topics.publication(of: event)), in: place, delivery))
        case .plain(var message):
            message.topic = topics.topic(below: message.topic)
            decisions.act(.send(try fitting(message), in: place, delivery))
        case .record(let record):
            decisions.act(.send(try fitting(topics.publication(of: record)), in: place, delivery))
        }
    }

    func ask(_ question: Publication) {
        guard let run else { return }
        var question = question
        question.topic = topics.topic(below: question.topic)
        question.responseTopic = topics.answers(run)
        decisions.act(.send(question, in: nil, .queued))
    }

    func answer(_ question: Publication, with payload: Bytes) {
        if let response = question.response(payload) { decisions.act(.send(response, in: nil, .queued)) }
    }

    /// It goes in one line with the cursor of the session that it has come from, which brings it again if this run ends.
    func relay(_ message: Relayed, in room: RoomName, from origin: TaskFeed.Origin?) {
        var publication = topics.publication(of: message, in: room)
        let since = origin?.since.map { String($0.milliseconds) }
        switch message {
        case .fix(let fix, let needsMember, _):
            positions.willRelay(fix, in: room, needsMember: needsMember, cause: origin?.number, at: moment.wall)
            publication = publication.with("cause", origin?.number?.description).with("since", since)
        case .press:
            // A press from a backlog is marked with our run, because `since` excuses a burst from the rate limits only
            // in a gateway's message.
            guard let start = origin?.since else { break }
            let isPast = TaskFeed.isPast(start, at: moment.wall)
            publication = publication.with("since", since).with("past", isPast ? "true" : nil).by(run)
        case .late(let fix): if fix.isGuest { publication = publication.by(run) }
        case .claim, .withdrawal: break
        }
        write(publication, in: nil)
    }

    /// The topic is below the root.
    func retain(_ message: Publication, in place: Place?, then done: (() -> Void)? = nil) {
        var message = message
        message.topic = topics.topic(below: message.topic)
        write(message.by(run), in: place, then: done)
    }

    /// For the tasks and the tables.
    func write(_ message: Publication, in place: Place?, then done: (() -> Void)? = nil) {
        writeCount += 1
        guard let done, run != nil else { return decisions.act(.publish(message, in: place)) }
        awaitingAnswer[writeCount] = done
        decisions.act(.publish(message, in: place, .write(writeCount)))
    }

    func answered(write number: Int) { awaitingAnswer.removeValue(forKey: number)?() }

    func runStopped() { awaitingAnswer = [:] }

    func claim(_ member: SharedSignal, in place: Place) throws(Refusal) {
        let subject = Subject.member(place, member.outline.user)
        if !ownClaims.contains(subject), !leadership.hasWithdrawn {
            try quotas.checkRoomForClaim(in: place)
            try quotas.checkClaimBytes(growingBy: member.weight, fromAtLeast: ownClaims.weight)
            ownClaims.hold(subject, as: .presence(member), at: moment.now)
        }
        occupancy.admissions.add(subject, until: moment.now + Timing.answerWait)
    }

    func release(_ user: UserID, in place: Place, _ departure: Departure) {
        let subject = Subject.member(place, user)
        occupancy.admissions.remove(subject)
        release(subject, departure)
        rosters.removeStandIn(for: subject, departure)
    }

    func setSubscriberCount(_ count: Int, at address: DoorAddress) {
        guard !leadership.hasWithdrawn else { return }
        occupancy.claims.subscribers.setOwn(count, at: address)
        guard count > 0 else { return release(.subscribers(address), .goodbye) }
        ownClaims.hold(.subscribers(address), as: .subscribers(count), at: moment.now)
    }

    /// Takes back all that this run has on the broker.
    func withdrawEverything() {
        positions.withdrawAll { occupancy.graces.length(in: $0.room) > 0 && rosters.isMember($0) }
        for subject in Array(ownClaims.walkSubjects()) { release(subject, .lost) }
        guard let run else { return }
        // A leader that has stopped just before us may have left the status to us.
        if !coverage.session.runs.hasSuccessor {
            decisions.act(.publish(Publication(topics.status, Bytes("offline"), retained: true), in: nil))
        }
        decisions.act(.publish(.deletion(of: topics.heartbeat(run)).by(run), in: nil))
    }

    private func release(_ subject: Subject, _ departure: Departure) {
        let presence = ownClaims.claim(about: subject)?.presence
        ownClaims.release(subject, departure, atOnce: leadership.hasWithdrawn)
        // A gateway that is stopping may be the last, and then no leader is left to record the grace.
        guard leadership.phase != .serving, departure == .lost, let presence, let key = subject.roomUser,
            let grace = occupancy.graces.grace(for: presence, in: key.room)
        else { return }
        let expiry = Int(occupancy.graces.length(in: key.room).rounded(.up))
        let payload = GraceRecord.payload(of: grace, at: key)
        retain(Publication(GraceRecord.topic(of: key), payload, retained: true, expiry: expiry), in: subject.place)
    }

    private func send(_ signal: Signal, in room: RoomName, except socket: String?, _ delivery: Delivery) throws(Refusal)
    {
        var signal = signal
        var delivery = delivery
        if signal.kind != .location { signal.eventID = signal.eventID ?? eventIDs.next() }
        let publication = try fitting(topics.publication(of: signal, in: room).except(socket))
        if signal.kind == .location, !coverage.watches.knowsEverything {
            // Whoever sends a position looks after it, and so must hear its room, even with no socket there.
            coverage.hold(.place(.room(room)))
            coverage.release(.place(.room(room)))
        }
        if signal.kind == .location, case .confirmed(let answer) = delivery {
            // A request is answered by the broker, even when it says nothing new.
            try positions.willSend(signal, in: room, at: moment.now)
            delivery = .confirmed { [self, key = RoomUser(signal.user, in: room)] result in
                if case .failure = result { positions.sendingFailed(key) }
                answer(result)
            }
        } else if signal.kind == .location {
            guard positions.isWorthSending(signal, in: room, at: moment.now) else { return }
            try positions.willSend(signal, in: room, at: moment.now)
        }
        decisions.act(.send(publication, in: .room(room), delivery))
    }

    /// The broker would retain it even if every gateway then refused it.
    private func checkRoom(forReport signal: Signal, in room: RoomName) throws(Refusal) {
        let key = RoomUser(signal.user, in: room)
        if signal.position != nil, positions.last(of: key) == nil { try quotas.checkRoomForPosition(in: room) }
        if signal.body == .presence(online: true), !rosters.isMember(key) {
            try quotas.checkRoomForClaim(in: .room(room))
        }
    }

    /// Throws for what the broker or the gateways would not take.
    private func fitting(_ publication: Publication) throws(Refusal) -> Publication {
        try settings.appLimits.withEnvelope.check(size: publication.payload.count, of: "the message")
        if let largestPacket, publication.packetSize + Proofs.sealSize > largestPacket {
            throw Refusal("the broker takes no packet over \(largestPacket) bytes (max_packet_size)", cause: .tooLarge)
        }
        return publication
    }
}

/// Ids that no other process makes.
private struct EventIDs {
    private let prefix: String
    private var count = 0

    init(prefix: String) { self.prefix = prefix }

    mutating func next() -> String {
        count += 1
        return prefix + String(count, radix: 36)
    }
}
