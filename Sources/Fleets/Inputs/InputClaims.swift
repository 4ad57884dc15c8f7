import Formats
import JSON
import MQTT
import Signals
import Time

/// The claims that the leader keeps for one input's devices. Each has an expiry, so it outlives a change of leader
/// but not the last gateway.
final class InputClaims {
    private struct Claim {
        var presence: Signal
        var publishedAt = -Seconds.infinity
    }

    private static let lease = 600
    /// A talkative device's claim is written again only after this part of its timeout, and holds that much longer.
    /// The leader ends it on time.
    private static let slack = 0.1

    private let rule: InputRule
    private let context: FleetContext
    private var claims: [RoomUser: Claim] = [:]
    private var timeouts = Deadlines<RoomUser>()
    private var renewals = Deadlines<RoomUser>()
    /// While it is down, claims are remembered and not published.
    private var isParentDown = false

    init(_ rule: InputRule, context: FleetContext) { (self.rule, self.context) = (rule, context) }

    /// Takes over a claim that an earlier leader made.
    func adopt(_ presence: Signal, in room: RoomName) {
        let key = RoomUser(presence.user, in: room)
        claims[key] = Claim(presence: presence)
        guard let timeout = rule.timeout else { return renewals.set(key, at: context.now) }
        timeouts.set(key, at: context.hub.scheduler.moment.instant(of: presence.time) + timeout)
    }

    func online(_ presence: Signal, in room: RoomName) throws(Refusal) {
        let key = RoomUser(presence.user, in: room)
        let known = claims[key]
        let limit = context.settings.limits.members
        guard known != nil || claims.count < limit else { throw .limit(limit, of: "members", key: "members") }
        var claim = known ?? Claim(presence: presence)
        claim.presence.name = presence.name ?? claim.presence.name
        claim.presence.info = presence.info ?? claim.presence.info
        claims[key] = claim
        timeouts.set(key, at: (presence.ttl?.value ?? rule.timeout).map { context.now + $0 })
        let isStale = rule.timeout.map { context.now - claim.publishedAt > $0 * Self.slack } ?? false
        if isStale || claim.presence != known?.presence { publish(key) }
    }

    func rename(_ key: RoomUser, to name: String) {
        guard let claim = claims[key], claim.presence.name != name else { return }
        claims[key]?.presence.name = name
        publish(key)
    }

    func offline(_ key: RoomUser) {
        timeouts.cancel(key)
        renewals.cancel(key)
        // Even without a claim, saying offline ends a position.
        if claims.removeValue(forKey: key) != nil || context.state(of: key.room)?.position(of: key.user) != nil {
            withdraw(key)
        }
    }

    func parent(isUp: Bool) {
        guard isParentDown == isUp else { return }
        isParentDown = !isUp
        for key in claims.keys { if isUp { publish(key) } else { withdraw(key) } }
    }

    func withdrawAll() { claims.keys.forEach(withdraw) }

    func tick() {
        for key in timeouts.takeExpired(at: context.now) { offline(key) }
        for key in renewals.takeExpired(at: context.now) { publish(key) }
    }

    private func publish(_ key: RoomUser) {
        guard !isParentDown, var presence = claims[key]?.presence else { return }
        claims[key]?.publishedAt = context.now
        let ttl = rule.timeout.map { Int(($0 * (1 + Self.slack)).rounded(.up)) + 1 }
        presence.time = context.wall
        presence.ttl = ttl.map { JSONNumber($0) }
        presence.eventID = nil
        let payload = SignalPayload.write(presence, room: key.room)
        context.client.publishState(Publication(topic(key), payload, retained: true, expiry: ttl ?? Self.lease))
        if ttl == nil { renewals.set(key, at: context.now + Double(Self.lease) / 2) }
    }

    private func withdraw(_ key: RoomUser) { context.client.publishState(.deletion(of: topic(key))) }

    private func topic(_ key: RoomUser) -> String { context.topics.claim(ofInput: rule.name, for: key) }
}
