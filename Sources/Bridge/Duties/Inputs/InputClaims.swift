import Formats
import JSON
import MQTT
import Signals
import Time

/// The claims that the leader keeps for one input's devices. Each has an expiry, so it outlives a change of leader
/// but not the last gateway.
final class InputClaims {
    struct Key: Hashable {
        let room: RoomName
        let user: UserID
    }

    private struct Claim {
        var presence: Signal
        var publishedAt = -Seconds.infinity
    }

    private static let lease = 600

    private let rule: InputRule
    private let context: NodeContext
    private var claims: [Key: Claim] = [:]
    private var timeouts = Deadlines<Key>()
    private var renewals = Deadlines<Key>()
    /// While it is down, claims are remembered and not published.
    private(set) var isParentDown = false

    init(_ rule: InputRule, context: NodeContext) { (self.rule, self.context) = (rule, context) }

    /// Takes over a claim that an earlier leader made.
    func adopt(_ presence: Signal, in room: RoomName) {
        let key = Key(room: room, user: presence.user)
        claims[key] = Claim(presence: presence)
        guard let timeout = rule.timeout else { return renewals.set(key, at: context.now) }
        timeouts.set(key, at: context.now + timeout - (context.wall.seconds - (presence.time ?? context.wall).seconds))
    }

    func online(_ presence: Signal, in room: RoomName) throws(Refusal) {
        let key = Key(room: room, user: presence.user)
        let known = claims[key]
        let limit = context.settings.limits.members
        guard known != nil || claims.count < limit else {
            throw Refusal("there are \(limit) members already (limits.members)")
        }
        var claim = known ?? Claim(presence: presence)
        claim.presence.name = presence.name ?? claim.presence.name
        claim.presence.info = presence.info ?? claim.presence.info
        claims[key] = claim
        timeouts.set(key, at: (presence.ttl?.value ?? rule.timeout).map { context.now + $0 })
        let isStale = rule.timeout.map { context.now - claim.publishedAt > $0 * Self.slack } ?? false
        if isStale || claim.presence != known?.presence { publish(key) }
    }

    func rename(_ key: Key, to name: String) {
        guard let claim = claims[key], claim.presence.name != name else { return }
        claims[key]?.presence.name = name
        publish(key)
    }

    func offline(_ key: Key) {
        timeouts.cancel(key)
        renewals.cancel(key)
        // Even without a claim, saying offline ends a position.
        if claims.removeValue(forKey: key) != nil || context.rooms.position(of: key.user, in: key.room) != nil {
            withdraw(key)
        }
    }

    func parent(isUp: Bool) {
        guard isParentDown == isUp else { return }
        isParentDown = !isUp
        for key in claims.keys { if isUp { publish(key) } else { withdraw(key) } }
    }

    func tick() {
        for key in timeouts.takeExpired(at: context.now) { offline(key) }
        for key in renewals.takeExpired(at: context.now) { publish(key) }
    }

    /// A talkative device's claim is written again only after this part of its timeout, and holds that much longer.
    /// The leader ends it on time.
    private static let slack = 0.1

    private func publish(_ key: Key) {
        guard !isParentDown, var presence = claims[key]?.presence else { return }
        claims[key]?.publishedAt = context.now
        let ttl = rule.timeout.map { Int(($0 * (1 + Self.slack)).rounded(.up)) + 1 }
        (presence.time, presence.ttl, presence.eventID) = (context.wall, ttl.map { JSONNumber($0) }, nil)
        let payload = SignalPayload.write(presence, room: key.room)
        context.act(.publish(Publication(topic(key), payload, retained: true, expiry: ttl ?? Self.lease)))
        if ttl == nil { renewals.set(key, at: context.now + Double(Self.lease) / 2) }
    }

    private func withdraw(_ key: Key) { context.act(.publish(.deletion(of: topic(key)))) }

    private func topic(_ key: Key) -> String { context.topics.claim(by: rule, key.room, key.user) }
}
