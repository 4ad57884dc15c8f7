import Containers
import Formats
import JSON
import MQTT
import Signals
import Time

/// The claims that the leader keeps for one input's devices. Each has an expiry, so it outlives a change of leader
/// but not the last gateway.
final class InputClaims {
    private struct Claim {
        var presence: SharedSignal
        var publishedAt = -Seconds.infinity
    }

    private static let lease = 600
    /// A talkative device's claim is written again only after this part of its timeout, and holds that much longer.
    /// The leader ends it on time.
    private static let slack = 0.1

    private let rule: InputRule
    private let context: FleetContext
    private let chores: Chores
    private let adoptions: Chores
    private var claims = ShardedDictionary<RoomUser, Claim>()
    /// Said offline before their claims' turn to be adopted had come.
    private var goneBeforeAdoption: Set<RoomUser> = []
    private var timeouts = Deadlines<RoomUser>()
    private var renewals = Deadlines<RoomUser>()
    /// While it is down, claims are remembered and not published.
    private var isParentDown = false

    init(_ rule: InputRule, context: FleetContext) {
        self.rule = rule
        self.context = context
        chores = context.pacedChores()
        adoptions = Chores(.fleets, on: context.hub.scheduler)
        adoptions.forEach(context.retained.claims(ofInput: rule.name)) { [self] in adopt($0.presence, in: $0.room) }
    }

    func stop() {
        adoptions.cancelAll()
        chores.cancelAll()
    }

    /// Takes over a claim that an earlier leader made.
    private func adopt(_ presence: Signal, in room: RoomName) {
        let key = RoomUser(presence.user, in: room)
        guard claims[key] == nil, !goneBeforeAdoption.contains(key) else { return }
        claims[key] = Claim(presence: SharedSignal(presence))
        if isParentDown { withdraw(key) }
        guard let timeout = rule.timeout else { return renewals.set(key, at: context.now) }
        timeouts.set(key, at: context.hub.scheduler.moment.instant(of: presence.time) + timeout)
    }

    func online(_ presence: Signal, in room: RoomName) throws(Refusal) {
        let key = RoomUser(presence.user, in: room)
        let known = claims[key]
        let limit = context.settings.limits.members
        guard known != nil || claims.count < limit else { throw .limit(limit, of: "members", key: "members") }
        let before = known?.presence.signal
        var merged = before ?? presence
        merged.name = presence.name ?? merged.name
        merged.info = presence.info ?? merged.info
        let claim = Claim(presence: SharedSignal(merged), publishedAt: known?.publishedAt ?? -.infinity)
        claims[key] = claim
        timeouts.set(key, at: (presence.ttl?.value ?? rule.timeout).map { context.now + $0 })
        let isStale = rule.timeout.map { context.now - claim.publishedAt > $0 * Self.slack } ?? false
        if isStale || merged != before { publish(key) }
    }

    func rename(_ key: RoomUser, to name: String) {
        guard let known = claims[key]?.presence, known.outline.name != name else { return }
        var renamed = known.signal
        renamed.name = name
        claims[key]?.presence = SharedSignal(renamed)
        publish(key)
    }

    func offline(_ key: RoomUser) {
        timeouts.cancel(key)
        renewals.cancel(key)
        if !adoptions.isEmpty { goneBeforeAdoption.insert(key) }
        // Even without a claim, saying offline ends a position.
        if claims.removeValue(forKey: key) != nil || !adoptions.isEmpty
            || context.state(of: key.room)?.position(of: key.user) != nil
        {
            withdraw(key)
        }
    }

    func parent(isUp: Bool) {
        guard isParentDown == isUp else { return }
        isParentDown = !isUp
        chores.forEach(ShardedDictionary.walkKeys { self.claims }) { [self] in
            if isParentDown { withdraw($0) } else { publish($0) }
        }
    }

    func contains(_ key: RoomUser) -> Bool { claims[key] != nil }

    /// It goes on after `stop`.
    func withdrawAll() {
        let unadopted = context.retained.claims(ofInput: rule.name).lazy.map { RoomUser($0.presence.user, in: $0.room) }
        chores.forEach(unadopted) { [self] in if !contains($0) { withdraw($0) } }
        chores.forEach(ShardedDictionary.walkKeys { self.claims }, withdraw)
    }

    func tick() {
        if adoptions.isEmpty { goneBeforeAdoption = [] }
        chores.drain { [self] in timeouts.popExpired(at: context.now).map(offline) != nil }
        chores.drain { [self] in renewals.popExpired(at: context.now).map(publish) != nil }
    }

    private func publish(_ key: RoomUser) {
        guard !isParentDown, var presence = claims[key]?.presence.signal else { return }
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
