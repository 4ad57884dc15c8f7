import Formats
import MQTT
import Rooms
import Signals
import Text
import Time

/// One input rule at work on the leader: foreign messages in, signals out.
final class Input: LeaderTask {
    /// How long a position that we published may take to come back.
    private static let echoDelay: Seconds = 1

    private let rule: InputRule
    private let context: FleetContext
    private let claims: InputClaims
    private var subscriptions: [any ClientSubscription] = []
    private var names: [RoomUser: String] = [:]
    private var justPublished: [RoomUser: (location: Signal, at: Seconds)] = [:]
    private var recentEvents: RecentEvents
    private var pressIDs: PressIDs
    private var quietUntil = -Seconds.infinity

    init(_ rule: InputRule, context: FleetContext) {
        (self.rule, self.context) = (rule, context)
        claims = InputClaims(rule, context: context)
        recentEvents = RecentEvents(capacity: context.settings.limits.eventIDs)
        pressIDs = PressIDs(input: rule.name, at: context.wall)
        subscriptions = rule.filters.map { filter in
            context.client.subscribe(to: filter) { [weak self] in self?.heard($0, by: filter) }
        }
    }

    func tick() {
        let now = context.now
        claims.tick()
        recentEvents.forget(at: now)
        if !justPublished.isEmpty { justPublished = justPublished.filter { now < $1.at + Self.echoDelay } }
    }

    /// An input that is gone takes its devices with it.
    func stop(because reason: LeaderTaskEnd) {
        for subscription in subscriptions { subscription.cancel() }
        claims.stop()
        guard reason == .ruleGone, !context.settings.inputs.contains(where: { $0.name == rule.name }) else { return }
        claims.withdrawAll()
    }

    private func heard(_ message: Publication, by filter: String) {
        guard rule.filter(taking: message.topic) == filter else { return }
        let isReplay = message.isRetained
        do {
            switch try rule.read(message.payload, on: message.topic, settings: context.settings) {
            case .parent(let isUp):
                if isUp && !isReplay { quietUntil = context.now + rule.quiet }
                claims.parent(isUp: isUp)
            case .device(let report):
                let isOld = isReplay || report.readings.contains { isResentFix($0, in: report.room) }
                for reading in report.readings { try take(reading, of: message, in: report.room, isReplay: isOld) }
            case nil: break
            }
        } catch {
            context.retained.refuse(message.topic, because: error)
        }
    }

    /// A bridge between brokers sends what is retained again each time that it connects, with no mark of that. The very
    /// fix with which a device left is no sign that it is back.
    private func isResentFix(_ reading: Reading, in room: RoomName) -> Bool {
        guard let fix = rule.signal(in: reading), fix.position != nil, fix.time != nil else { return false }
        let key = RoomUser(fix.user, in: room)
        guard !claims.contains(key), let last = context.retained.lastPosition(of: key), last.time == fix.time else {
            return false
        }
        return fix.novelty(after: last) == .repeated && context.state(of: room)?.position(of: fix.user) == nil
    }

    private func take(_ reading: Reading, of message: Publication, in room: RoomName, isReplay: Bool) throws(Refusal) {
        if case .name(let user, let name) = reading { remember(name, for: RoomUser(user, in: room)) }
        if case .signOfLife = reading, isReplay { return }
        guard var signal = rule.signal(in: reading) else { return }
        let key = RoomUser(signal.user, in: room)
        if let name = signal.name { remember(name, for: key) }
        signal.name = signal.name ?? names[key]
        switch signal.body {
        case .presence(online: false): claims.offline(key)
        // A timeout is for devices whose word cannot be relied on once it is old.
        case .presence: if !isReplay || rule.timeout == nil { try claims.online(signal, in: room) }
        case .like, .reaction:
            let isResent = signal.eventID != nil && recentEvents.isResent(signal, in: room)
            guard !isReplay, !isResent, context.now >= quietUntil else { return }
            signal.time = signal.time ?? context.wall
            signal.eventID = signal.eventID ?? pressIDs.next(for: message, at: context.wall)
            publish(signal, in: room)
        case .location: if isNews(signal, of: key, isReplay: isReplay) { publish(signal, in: room) }
        }
    }

    private func remember(_ name: String, for key: RoomUser) {
        guard names[key] != nil || names.count < context.settings.limits.members else { return }
        names[key] = name.excerpt
        claims.rename(key, to: name.excerpt)
    }

    private func publish(_ signal: Signal, in room: RoomName) {
        guard !recentEvents.isRepeat(signal, in: room, at: context.now) else { return }
        if signal.kind == .location { justPublished[RoomUser(signal.user, in: room)] = (signal, context.now) }
        var publication = context.topics.publication(of: signal, in: room)
        // It is the device's position, which we neither renew nor delete.
        publication.expiry = nil
        context.client.publish(publication)
    }

    private func isNews(_ location: Signal, of key: RoomUser, isReplay: Bool) -> Bool {
        // An ended position does not come back by being replayed, but it does by being sent again.
        let known =
            isReplay ? context.retained.lastPosition(of: key) : context.state(of: key.room)?.position(of: key.user)
        guard let last = justPublished[key]?.location ?? known else { return location.position != nil || !isReplay }
        var location = location
        // Another part of the last fix, which has other measures, is no change.
        if rule.format?.habits.splitsFixes == true, location.position?.text == last.position?.text {
            location.body = last.body
        }
        switch location.novelty(after: last) {
        case .older: return !isReplay
        case .repeated: return false
        case .renewed, .changed: return true
        }
    }
}
