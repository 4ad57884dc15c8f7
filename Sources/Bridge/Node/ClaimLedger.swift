import Containers
import Formats
import MQTT
import Rooms
import Signals
import Text
import Time

/// Every claim and tally heard from the broker. Those that count are in the rooms.
final class ClaimLedger {
    private final class Entry {
        let subject: Subject
        let run: RunID?
        /// One of the two, by the subject.
        var presence: SharedSignal?
        var count = 0
        var gateway: String?
        var isRetained = false
        var pass = 0

        init(subject: Subject, run: RunID?) { (self.subject, self.run) = (subject, run) }
    }

    /// Stands in for a claim of ours that is not heard yet, as between two runs, so that nobody who is attached here
    /// is seen to leave. Our own tallies are always under this name.
    static let thisGateway = ExactText("")

    private let context: NodeContext
    private let holdings: Holdings
    private let positions: PositionLedger
    private var entries = ShardedDictionary<ExactText, Entry>()
    /// How many of the entries are claims. Tallies do not count towards `limits.members`.
    private var claimCount = 0
    private var topicsByRun: [RunID: Set<ExactText>] = [:]
    private var expiries = Deadlines<ExactText>()
    private var doubts = Deadlines<ExactText>()
    private var sweptAt: [RunID: Seconds] = [:]

    init(_ context: NodeContext, holdings: Holdings, positions: PositionLedger) {
        (self.context, self.holdings, self.positions) = (context, holdings, positions)
    }

    func admit(_ place: Place) throws(Refusal) {
        try context.admit(place)
        let limit = context.settings.limits.members
        guard claimCount < limit else { throw Refusal("there are \(limit) members already (limits.members)") }
    }

    func heardDevice(_ message: Publication, place: Place, user: UserID?, isReplay: Bool) throws(Refusal) {
        let signal = try SignalPayload.read(
            message.payload, as: .presence, user: user, limits: context.settings.appLimits)
        // Users named only in the payload share a topic, but not a claim.
        let topic = ExactText(user == nil ? message.topic + "/#/" + signal.user.text : message.topic)
        let deadline = context.deadline(of: signal, from: signal.time, expiry: message.expiry)
        if signal.body == .presence(online: true), deadline ?? .infinity > context.now {
            let entry = try entry(at: topic, for: .member(place, signal.user), run: nil)
            (entry.presence, entry.isRetained) = (SharedSignal(signal), entry.isRetained || message.isRetained)
            expiries.set(topic, at: deadline)
            return count(entry, at: topic)
        }
        let leavesGhost = entries[topic]?.isRetained == true && !message.isRetained
        remove(topic)
        if let room = place.room, context.rooms.member(signal.user, of: place) == nil {
            positions.userSaidOffline(signal.user, in: room, isReplay: isReplay)
        }
        if leavesGhost {
            throw Refusal(
                "this offline is not retained but the online before it was, so the user will be back when a gateway "
                    + "next starts. Retain the will too")
        }
    }

    func heardGateway(_ message: Publication, about subject: Subject, run: RunID) throws(Refusal) {
        let topic = ExactText(message.topic)
        let isByOwner = message.run == run
        if run == context.runs.own && !isByOwner { return holdings.repair(subject, isStored: !message.payload.isEmpty) }
        let (presence, tally) = try read(message.payload, about: subject)
        guard presence != nil || tally > 0 else {
            guard entries[topic] != nil else { return }
            if isByOwner || !context.runs.isOnline(run) { return remove(topic) }
            if !doubts.contains(topic) { doubts.set(topic, at: context.now + Timing.willGrace) }
            return
        }
        // Our own claim comes back as we hold it, and need not be kept twice.
        let held = run == context.runs.own ? holdings.claim(about: subject) : nil
        let entry = try entry(at: topic, for: held?.subject ?? subject, run: run)
        entry.presence = held?.presence.signal == presence ? held?.presence : presence.map(SharedSignal.init)
        (entry.count, entry.gateway) = (tally, message[property: "gateway"])
        if context.runs.isOnline(run) { count(entry, at: topic) }
    }

    /// The claims whose topic ends in this level, such as an input's.
    func claims(heldBy level: String) -> [(RoomName, Signal)] {
        let suffix = "/" + level
        return entries.compactMap { topic, entry in
            guard topic.text.ends(with: suffix), case .member(.room(let room), _) = entry.subject else { return nil }
            return entry.presence.map { (room, $0.signal) }
        }
    }

    func runAppeared(_ run: RunID) {
        for topic in topicsByRun[run] ?? [] { if let entry = entries[topic] { count(entry, at: topic) } }
    }

    func runEnded(_ run: RunID) {
        for topic in topicsByRun[run] ?? [] { if let entry = entries[topic] { discount(entry.subject, holder: topic) } }
    }

    /// Our claim counts until its withdrawal is heard, which is some time after we let go of it.
    func hasOwn(_ subject: Subject) -> Bool { ownEntry(about: subject) != nil }

    /// False while all that we have heard is an earlier claim, whose withdrawal is still on its way.
    func hasHeardWhatIsHeld(about subject: Subject) -> Bool {
        guard let heard = ownEntry(about: subject)?.presence else { return false }
        return heard.signal.time == holdings.claim(about: subject)?.presence.signal.time
    }

    func released(_ subject: Subject) { discount(subject, holder: Self.thisGateway) }

    /// A deletion that was in doubt when we stopped listening is settled by the load.
    func startedListening() { doubts = Deadlines() }

    func tick() {
        for topic in expiries.takeExpired(at: context.now) + doubts.takeExpired(at: context.now) { remove(topic) }
    }

    func removeAbsent() {
        for (topic, entry) in entries.filter({ $0.value.pass < context.pass }) {
            if entry.run != context.runs.own || !holdings.contains(entry.subject) || entry.run == nil { remove(topic) }
        }
        guard let run = context.runs.own else { return }
        for subject in holdings.subjects
        where entries[ExactText(context.topics.holding(subject, run: run))]?.pass != context.pass {
            holdings.repair(subject, isStored: false)
        }
    }

    /// Deletes what dead runs left. An entry stays until its deletion is heard, so the next leader can finish the job.
    func sweep(where isDead: (RunID) -> Bool) {
        sweptAt = sweptAt.filter { topicsByRun[$0.key] != nil && context.now < $0.value + Timing.settling }
        for (run, topics) in topicsByRun where sweptAt[run] == nil && isDead(run) {
            sweptAt[run] = context.now
            for topic in topics { context.act(.publish(.deletion(of: topic.text))) }
        }
    }

    private func ownEntry(about subject: Subject) -> Entry? {
        context.runs.own.flatMap { entries[ExactText(context.topics.holding(subject, run: $0))] }
    }

    private func read(_ payload: Bytes, about subject: Subject) throws(Refusal) -> (presence: Signal?, tally: Int) {
        guard !payload.isEmpty else { return (nil, 0) }
        switch subject {
        case .member(_, let user):
            let signal = try SignalPayload.read(
                payload, as: .presence, user: user, limits: context.settings.appLimits.withEnvelope)
            return (signal.body == .presence(online: true) ? signal : nil, 0)
        case .tally:
            guard let count = payload.text.flatMap({ UInt32($0) }) else { throw Refusal("a tally is a whole number") }
            return (nil, Int(count))
        }
    }

    private func entry(at topic: ExactText, for subject: Subject, run: RunID?) throws(Refusal) -> Entry {
        let entry = entries[topic] ?? Entry(subject: subject, run: run)
        if entry.pass == 0 {
            // Our own were admitted when they joined.
            if case .member(let place, _) = subject, run == nil || run != context.runs.own { try admit(place) }
            if case .member(_, let user) = subject, run == nil {
                try context.topicsByUser.add(for: user, limit: context.settings.limits.topicsPerUser)
            }
            entries[topic] = entry
            if case .member = subject { claimCount += 1 }
            if let run { topicsByRun[run, default: []].insert(topic) }
        }
        entry.pass = context.pass
        doubts.cancel(topic)
        return entry
    }

    private func remove(_ topic: ExactText) {
        guard let entry = entries.removeValue(forKey: topic) else { return }
        expiries.cancel(topic)
        doubts.cancel(topic)
        if case .member = entry.subject { claimCount -= 1 }
        if case .member(_, let user) = entry.subject, entry.run == nil { context.topicsByUser.remove(for: user) }
        if let run = entry.run {
            topicsByRun[run]?.remove(topic)
            if topicsByRun[run]?.isEmpty == true { topicsByRun[run] = nil }
        }
        discount(entry.subject, holder: topic)
    }

    private func count(_ entry: Entry, at topic: ExactText) {
        let isOwn = entry.run != nil && entry.run == context.runs.own
        switch entry.subject {
        case .tally(let address):
            if !isOwn {
                context.announce(context.tallies.set(entry.count, at: address, holder: topic, gateway: entry.gateway))
            }
        case .member(let place, _):
            guard let presence = entry.presence else { return }
            if context.rooms.addClaim(presence, holder: topic, in: place) {
                context.announce(.presence(presence.signal, place))
                if let room = place.room { positions.userJoined(presence.signal.user, room) }
            }
            guard isOwn else { return }
            released(entry.subject)
            context.act(.claimHeard(entry.subject))
        }
    }

    private func discount(_ subject: Subject, holder: ExactText) {
        switch subject {
        case .tally(let address): context.announce(context.tallies.set(0, at: address, holder: holder))
        case .member(let place, let user):
            if holder != Self.thisGateway, holdings.contains(subject),
                context.rooms.claimCount(of: user, in: place) == 1,
                let member = context.rooms.member(user, of: place)
            {
                _ = context.rooms.addClaim(SharedSignal(member), holder: Self.thisGateway, in: place)
            }
            guard let member = context.rooms.removeClaim(of: user, holder: holder, in: place) else { return }

            if let room = place.room { positions.userLeft(user, room) }
            context.announce(.presence(member.leaving(at: context.wall), place))
        }
    }
}
