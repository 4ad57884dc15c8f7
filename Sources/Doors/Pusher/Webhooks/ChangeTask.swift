import Rooms
import Signals
import Text
import Time

/// Tells the app's backends how channels and their members differ from what the webhooks last said.
final class ChangeTask: LeaderTask, RoomObserver {
    /// An app that reloads its page is back within this.
    private static let departureDelay: Seconds = 3
    private static let countDelay: Seconds = 1

    private let webhooks: Webhooks
    private let hub: Hub
    private let said: RetainedTable<WebhookSaidRecord>
    private let slicedWork: SlicedWork
    private var due = Deadlines<WebhookMatter>()
    /// Until the rooms are settled, whoever is missing from them may only be late.
    private var isAwaitingAbsences = false

    init(_ webhooks: Webhooks) {
        self.webhooks = webhooks
        hub = webhooks.context.hub
        said = webhooks.said
        slicedWork = hub.pacedWork()
        compare()
    }

    private var channels: ChannelMap { webhooks.context.settings.channels }
    private var now: Seconds { hub.scheduler.now }

    /// Looks at all that is so, and then at all that was said.
    func compare() {
        let arrivals = webhooks.takeEarlyArrivals()
        var matters = walkTruth().makeIterator()
        slicedWork.drain { [self] in
            guard let matter = matters.next() else {
                webhooks.storeInterests()
                isAwaitingAbsences = true
                return false
            }
            guard webhooks.isWanted(matter) else { return true }
            if webhooks.wasWanted(matter) || arrivals.contains(matter) {
                review(matter)
            } else if said[matter] == nil {
                // A receiver that is new has missed nothing.
                note(truth(of: matter), of: matter)
            }
            return true
        }
    }

    /// Another gateway has changed what is thought to have been said, as a leader that was slow to go does.
    func doubt(_ matter: WebhookMatter) {
        if hub.isSettled { postpone(matter) } else { isAwaitingAbsences = true }
    }

    func hear(_ event: RoomEvent, in place: Place) { webhooks.matters(changedBy: event, in: place).forEach(review) }

    func tick() {
        let matters = due.takeExpired(at: now)
        // A channel's members go before it is vacated.
        let ordered = matters.filter { $0.kind == .member } + matters.filter { $0.kind != .member }
        slicedWork.forEach(ordered) { [self] in if !due.contains($0) { tell($0) } }
        guard isAwaitingAbsences, hub.isSettled else { return }
        isAwaitingAbsences = false
        slicedWork.forEach(said.walkKeys()) { [self] in lookForDeparture($0) }
    }

    func stop(because reason: LeaderTaskEnd) {
        slicedWork.cancelAll()
        webhooks.changeTask = nil
    }

    private func walkTruth() -> some Sequence<WebhookMatter> {
        let hub = hub
        let channels = channels
        let occupied = webhooks.hasReceivers ? hub.subscribedAddresses(of: .pusher).compactMap(Webhooks.channel) : []
        let ofChannels = occupied.lazy.flatMap { channel -> [WebhookMatter] in
            let own = Place.door(channel.address)
            let members = channels.roster(of: channel) == own ? hub.state(of: own)?.members ?? [] : []
            return WebhookMatter.ofSubscribers(to: channel) + members.map { .member(channel, $0.user) }
        }
        guard webhooks.hasReceivers else { return [AnySequence(ofChannels)].joined() }
        let ofRooms = hub.walkPresent().lazy.compactMap { signal, room -> WebhookMatter? in
            guard signal.kind == .presence, let channel = channels.channel(.presence, of: room) else { return nil }
            return .member(channel, signal.user)
        }
        return [AnySequence(ofChannels), AnySequence(ofRooms)].joined()
    }

    private func truth(of matter: WebhookMatter) -> Int {
        switch matter {
        case .occupancy(let channel): return min(hub.subscriberCount(at: channel.address), 1)
        case .count(let channel): return hub.subscriberCount(at: channel.address)
        case .member(let channel, let user):
            guard let place = channels.roster(of: channel) else { return 0 }
            return hub.state(of: place)?.isMember(user) == true ? 1 : 0
        }
    }

    private func lookForDeparture(_ matter: WebhookMatter) {
        guard webhooks.isWanted(matter) else {
            said.set(nil, for: matter)
            return
        }
        guard truth(of: matter) == 0, let user = matter.user, let room = channels.roster(of: matter.channel)?.room
        else {
            review(matter)
            return
        }
        hub.confirm(RoomUser(user, in: room)) { [weak self] in
            if let self, webhooks.changeTask === self { review(matter) }
        }
    }

    private func review(_ matter: WebhookMatter) {
        let truth = truth(of: matter)
        if truth == said[matter] ?? 0 {
            due.cancel(matter)
        } else if truth > 0, matter.kind != .count {
            tell(matter)
        } else {
            postpone(matter)
        }
    }

    private func postpone(_ matter: WebhookMatter) {
        if !due.contains(matter) { due.set(matter, at: now + delay(of: matter)) }
    }

    private func delay(of matter: WebhookMatter) -> Seconds {
        switch matter {
        case .count: return Self.countDelay
        // A member has had their grace already.
        case .member: return Self.departureDelay
        case .occupancy(let channel):
            guard let room = channels.home(of: channel).room else { return Self.departureDelay }
            return max(Self.departureDelay, hub.rules.audience(of: room).grace)
        }
    }

    private func tell(_ matter: WebhookMatter) {
        let truth = truth(of: matter)
        guard truth != said[matter] ?? 0 else { return }
        // The post comes first, so that a crash between the two writes repeats it and does not lose it.
        webhooks.send(matter.event(becoming: truth))
        note(truth, of: matter)
    }

    private func note(_ value: Int, of matter: WebhookMatter) {
        said.set(value == 0 ? nil : value, for: matter, pace: .always)
    }
}
