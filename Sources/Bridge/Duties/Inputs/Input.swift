import Formats
import MQTT
import Rooms
import Signals
import Text
import Time

/// One input rule at work on the leader: foreign messages in, signals out.
final class Input: Duty {
    let rule: InputRule
    private let claims: InputClaims
    private let context: NodeContext
    private let stored: PositionLedger
    private var names: [InputClaims.Key: String] = [:]
    /// The last position that we published for each user, which may not have come back yet.
    private var positions: [InputClaims.Key: (signal: Signal, at: Seconds)] = [:]
    private var recentEvents: RecentEvents
    private var quietUntil = -Seconds.infinity

    init(_ rule: InputRule, context: NodeContext, stored: PositionLedger, adopting earlier: [(RoomName, Signal)]) {
        (self.rule, self.context, self.stored) = (rule, context, stored)
        claims = InputClaims(rule, context: context)
        recentEvents = RecentEvents(capacity: context.settings.limits.eventIDs)
        for (room, presence) in earlier { claims.adopt(presence, in: room) }
    }

    /// The parent first, so that a hub is known to be down before its devices are replayed.
    var filters: [String] {
        ([rule.parent].compactMap { $0 } + rule.topics.map(\.filter)).reduce(into: []) {
            if !$0.contains($1) { $0.append($1) }
        }
    }

    func heard(_ message: Publication, by filter: String) {
        do {
            // Overlapping filters each bring a copy, and a rule takes just one.
            if let parent = rule.parent, parent.isExactly(message.topic) {
                if parent == filter { try heardParent(message.payload, isReplay: message.isRetained) }
            } else if rule.pattern(matching: message.topic)?.filter == filter {
                try heardDevice(message, isReplay: message.isRetained)
            }
        } catch {
            context.act(.notice(.refused(topic: message.topic, error)))
        }
    }

    private func heardParent(_ payload: Bytes, isReplay: Bool) throws(Refusal) {
        let isUp = try rule.parentIsUp(payload, limits: context.settings.appLimits)
        if isUp && !isReplay { quietUntil = context.now + rule.quiet }
        claims.parent(isUp: isUp)
    }

    private func heardDevice(_ message: Publication, isReplay: Bool) throws(Refusal) {
        guard let report = try rule.read(message.payload, on: message.topic, settings: context.settings) else { return }
        for reading in report.readings {
            switch reading {
            case .signal(let signal): try pass(signal, in: report.room, isReplay: isReplay)
            case .signOfLife(let user): if !isReplay { try online(user, in: report.room) }
            case .name(let user, let name): remember(name, for: InputClaims.Key(room: report.room, user: user))
            case .skipped: break
            }
        }
    }

    func tick() {
        claims.tick()
        recentEvents.forget(at: context.now)
        if !positions.isEmpty { positions = positions.filter { context.now < $1.at + 1 } }
    }

    private func online(_ user: UserID, in room: RoomName) throws(Refusal) {
        let name = names[InputClaims.Key(room: room, user: user)]
        try claims.online(Signal(.presence(online: true), user: user, name: name, via: rule.via), in: room)
    }

    private func remember(_ name: String, for key: InputClaims.Key) {
        guard names[key] != nil || names.count < context.settings.limits.members else { return }
        names[key] = name.excerpt
        claims.rename(key, to: name.excerpt)
    }

    private func pass(_ signal: Signal, in room: RoomName, isReplay: Bool) throws(Refusal) {
        var signal = signal
        let key = InputClaims.Key(room: room, user: signal.user)
        if let name = signal.name { remember(name, for: key) }
        (signal.name, signal.via) = (signal.name ?? names[key], rule.via)
        switch signal.body {
        case .presence(online: false): return claims.offline(key)
        // A timeout is for devices whose word cannot be relied on once it is old.
        case .presence: return isReplay && rule.timeout != nil ? () : try claims.online(signal, in: room)
        case .like, .reaction: guard !isReplay, context.now >= quietUntil else { return }
        case .location: guard isNew(signal, key, isReplay: isReplay) else { return }
        }
        guard !recentEvents.isRepeat(signal, in: room, at: context.now) else { return }
        if signal.kind == .location { positions[key] = (signal, context.now) }
        if signal.kind != .location { signal.time = signal.time ?? context.wall }
        var publication = context.topics.publication(of: signal, in: room)
        // It is the device's position, which we neither renew nor delete.
        publication.expiry = nil
        context.act(.relay(publication))
    }

    private func isNew(_ signal: Signal, _ key: InputClaims.Key, isReplay: Bool) -> Bool {
        // An ended position does not come back by being replayed, but it does by being sent again.
        let known =
            isReplay ? stored.last(of: key.user, in: key.room) : context.rooms.position(of: key.user, in: key.room)
        guard let last = positions[key]?.signal ?? known else { return signal.position != nil || !isReplay }
        if let old = last.time, let new = signal.time, new != old { return new > old || !isReplay }
        return signal.position?.text != last.position?.text
    }
}
