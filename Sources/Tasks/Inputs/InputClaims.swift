import Containers
import JSON
import Rooms
import Signals
import Time

/// The claims that the leader keeps for one input's users. Each has an expiry, so it outlives a change of leader but not
/// the last gateway.
final class InputClaims {
    private struct Claim {
        /// Its `ttl` is the device's own, and its `data` lists those of the user's devices that are online.
        var presence: SharedSignal
        var timeout: Seconds?
        var publishedAt = -Seconds.infinity
        /// False while nothing has been heard of the user since a time in which their will could have been missed.
        var isVouchedFor = true
    }

    private static let lease: Seconds = 600
    /// A talkative device's claim is written again only after this part of its timeout, and holds that much longer.
    /// The leader ends it on time.
    private static let slack = 0.1
    private static let doubt: Seconds = 10

    private let handle: InputHandle
    /// The longest of its rules'.
    private let timeout: Seconds?
    private let broker: String?
    private let context: FleetContext
    private let positions: InputPositions
    private let slicedWork: SlicedWork
    private let adoptions: SlicedWork
    private var claims = ShardedDictionary<RoomUser, Claim>()
    /// Said offline before their claims' turn to be adopted had come.
    private var goneBeforeAdoption: Set<RoomUser> = []
    /// Adopted from a leader that was sure of them. They stay so if the broker has kept all that was sent since.
    private var inherited: [RoomUser] = []
    private var endings = Deadlines<RoomUser>()
    private var renewals = Deadlines<RoomUser>()
    /// While a user's hub is down, their claim is remembered and not published.
    private var hubs = Hubs()

    /// `formerHandles` are of the names under which release 0.2.0 kept the same claims.
    init(
        handle: InputHandle, formerHandles: [InputHandle], broker: String?, timeout: Seconds?,
        positions: InputPositions,
        context: FleetContext
    ) {
        self.handle = handle
        self.timeout = timeout
        self.broker = broker
        self.positions = positions
        self.context = context
        slicedWork = context.hub.pacedWork()
        adoptions = formerHandles.isEmpty ? SlicedWork(.fleets, on: context.hub.scheduler) : context.hub.pacedWork()
        let unheard = context.timeUnheard(on: broker)
        adoptions.forEach(handle.walkClaims()) { [self] in adopt($0.presence, in: $0.room, unheardFor: unheard) }
        for former in formerHandles {
            adoptions.forEach(former.walkClaims()) { [self] in
                let key = RoomUser($0.presence.user, in: $0.room)
                adopt($0.presence, in: $0.room, unheardFor: unheard)
                publish(key)
                former.withdrawClaim(of: key)
            }
        }
    }

    /// For an input that takes the place of another of its name. While their broker is away, its users are nowhere else.
    func takeOverAbsent(from replaced: InputClaims) {
        guard replaced.hubs.isDown(.broker) else { return }
        claims = replaced.claims
        _ = hubs.set(.broker, isUp: false)
    }

    func contains(_ key: RoomUser) -> Bool { claims[key] != nil }

    func tick() {
        if adoptions.isEmpty { goneBeforeAdoption = [] }
        if !inherited.isEmpty, context.client(of: broker)?.hasMissedNothing == true {
            slicedWork.forEach(inherited, vouch)
            inherited = []
        }
        slicedWork.drain(next: { [self] in endings.popExpired(at: context.now) }, { [self] in offline($0) })
        slicedWork.drain(next: { [self] in renewals.popExpired(at: context.now) }, publish)
    }

    func stop() {
        adoptions.cancelAll()
        slicedWork.cancelAll()
    }

    /// It goes on after `stop`.
    func withdrawAll() {
        let unadopted = handle.walkClaims().lazy.map { RoomUser($0.presence.user, in: $0.room) }
        slicedWork.forEach(unadopted) { [self] in if !contains($0) { withdraw($0) } }
        slicedWork.forEach(ShardedDictionary.walkKeys { self.claims }, withdraw)
    }

    /// After a reload, a user whose rule has a new timeout has the whole of that. If it has lost its timeout, the old one
    /// runs out unless the device says that it is online.
    func change(timeouts: [Seconds?: Seconds]) {
        guard !timeouts.isEmpty else { return }
        let reloadedAt = context.now
        slicedWork.forEach(ShardedDictionary.walkKeys { self.claims }) { [self] key in
            guard let claim = claims[key], claim.publishedAt <= reloadedAt, let timeout = timeouts[claim.timeout] else {
                return
            }
            claims[key]?.timeout = timeout
            guard claim.presence.outline.ttl == nil, !hubs.isDown(.broker) else { return }
            renewals.cancel(key)
            endings.set(key, at: context.now + timeout)
            publish(key)
        }
    }

    /// The input may no longer hear some of its users, so each stays only as long as under a new leader.
    func doubtAll() {
        inherited = []
        slicedWork.forEach(ShardedDictionary.walkKeys { self.claims }) { [self] key in
            guard renewals.contains(key) else { return }
            claims[key]?.isVouchedFor = false
            publish(key)
            renewals.cancel(key)
            endings.set(key, at: context.now + Self.lease)
        }
    }

    // MARK: What devices say

    func online(_ presence: Signal, of key: RoomUser, device: String?, timeout: Seconds?) throws(Refusal) {
        let known = claims[key]
        let limit = context.settings.limits.members
        guard known != nil || claims.count < limit else { throw .limit(limit, of: "members", key: "members") }
        let before = known?.presence.signal
        var merged = before ?? presence
        merged.ttl = presence.ttl
        merged.info = presence.info ?? merged.info
        if let device, !merged.devices.contains(device) { merged.devices.append(device) }
        // A user with several devices keeps their first name, or the devices would take turns to rename them.
        if merged.name == nil || merged.devices.count < 2 { merged.name = presence.name ?? merged.name }

        let span = presence.ttl?.value ?? timeout
        if let span, let since = context.hub.feed.origin?.since {
            // A backlog shows only that the device was there at some time since it began.
            let end = context.hub.scheduler.moment.instant(of: since) + span
            guard known != nil || end > context.now else { return }
            if !endings.contains(key) { endings.set(key, at: end) }
        } else {
            endings.set(key, at: span.map { context.now + $0 })
        }
        let isStale = span.map { context.now - (known?.publishedAt ?? -.infinity) > $0 * Self.slack } ?? false
        let needsLease = span == nil && known?.timeout != nil
        guard isStale || needsLease || merged != before || known?.isVouchedFor == false else { return }
        claims[key] = Claim(presence: SharedSignal(merged), timeout: timeout)
        publish(key)
        if hubs.rootIsBack(key) { follow(hubs.children(of: key)) }
    }

    /// For a user whose claim lapsed while no gateway was up, and who turns out to be online.
    func restorePosition(of key: RoomUser) { if !hubs.holdsBack(key) { positions.claimReplayed(key) } }

    /// The user has been heard of, which makes nobody present.
    func vouch(for key: RoomUser) {
        guard let claim = claims[key], !claim.isVouchedFor, claim.timeout == nil, claim.presence.outline.ttl == nil
        else { return }
        claims[key]?.isVouchedFor = true
        endings.cancel(key)
        publish(key)
    }

    func doubt(_ key: RoomUser) {
        guard contains(key) else { return }
        claims[key]?.isVouchedFor = false
        endings.set(key, at: context.now + Self.doubt)
    }

    func rename(_ key: RoomUser, to name: String) {
        guard var presence = claims[key]?.presence.signal, presence.name != name,
            presence.name == nil || presence.devices.count < 2
        else { return }
        presence.name = name
        claims[key]?.presence = SharedSignal(presence)
        publish(key)
    }

    /// With a `device`, the user stays while another of theirs is online.
    func offline(_ key: RoomUser, device: String? = nil) {
        if let device, var presence = claims[key]?.presence.signal, presence.devices.contains(where: { $0 != device }) {
            presence.devices.removeAll { $0 == device }
            claims[key]?.presence = SharedSignal(presence)
            return publish(key)
        }
        endings.cancel(key)
        renewals.cancel(key)
        if !adoptions.isEmpty { goneBeforeAdoption.insert(key) }
        // Even without a claim, saying offline ends a position.
        if claims.removeValue(forKey: key) != nil || !adoptions.isEmpty || positions.last(of: key)?.fix.isShown == true
        {
            withdraw(key)
        }
    }

    /// Whoever asks for this clears the broker too.
    func forget(_ key: RoomUser) {
        endings.cancel(key)
        renewals.cancel(key)
        claims[key] = nil
    }

    // MARK: What their hubs say

    func parent(_ topic: String, isUp: Bool) {
        if hubs.set(.parent(topic), isUp: isUp) { follow(ShardedDictionary.walkKeys { self.claims }) }
    }

    /// While the broker is away no device can be heard, so its users' claims are withdrawn and none times out. When it
    /// returns they are published again, and last as long as adopted claims do unless their devices speak.
    func broker(isUp: Bool) {
        guard hubs.set(.broker, isUp: isUp) else { return }
        guard !isUp else { return follow(ShardedDictionary.walkKeys { self.claims }) }
        slicedWork.forEach(ShardedDictionary.walkKeys { self.claims }) { [self] key in
            claims[key]?.isVouchedFor = false
            renewals.cancel(key)
            endings.cancel(key)
            follow(key)
        }
    }

    func put(_ key: RoomUser, under root: RoomUser) {
        hubs.put(key, under: root, limit: context.settings.limits.members)
        if hubs.holdsBack(key) { follow(key) }
    }

    func rootLost(_ root: RoomUser) {
        hubs.rootLost(root, limit: context.settings.limits.members)
        follow(hubs.children(of: root))
    }

    private func follow(_ keys: some Sequence<RoomUser>) { slicedWork.forEach(keys) { [self] in follow($0) } }

    private func follow(_ key: RoomUser) {
        guard let claim = claims[key] else { return }
        guard !hubs.holdsBack(key) else { return withdraw(key) }
        if !claim.isVouchedFor, !endings.contains(key) {
            endings.set(key, at: context.now + (claim.presence.outline.ttl?.value ?? claim.timeout ?? Self.lease))
        }
        publish(key)
        positions.claimReturned(key)
    }

    // MARK: The broker

    /// Takes over a claim that an earlier leader made. It is not renewed until its user is heard of, or it is known that
    /// no will was missed. The time in which nobody was listening does not count towards its timeout.
    private func adopt(_ stored: Signal, in room: RoomName, unheardFor unheard: Seconds) {
        let key = RoomUser(stored.user, in: room)
        guard claims[key] == nil, !goneBeforeAdoption.contains(key) else { return }
        let since = context.hub.scheduler.moment.instant(of: stored.time)
        let silence =
            timeout.map { timeout in
                let end = since + timeout * (1 + Self.slack)
                return min(end + unheard, max(end, context.now + timeout))
            } ?? .infinity
        endings.set(key, at: min(since + (stored.ttl?.value ?? Self.lease), silence))
        var presence = stored
        let isDoubted = stored.ttl?.value == Self.lease
        if timeout != nil || isDoubted { presence.ttl = nil }
        if timeout == nil, !isDoubted { inherited.append(key) }
        claims[key] = Claim(presence: SharedSignal(presence), timeout: timeout, isVouchedFor: false)
        if hubs.holdsBack(key) { withdraw(key) }
    }

    private func publish(_ key: RoomUser) {
        guard context.hub.exists(key.room) else { return forget(key) }
        guard !hubs.holdsBack(key), let claim = claims[key] else { return }
        claims[key]?.publishedAt = context.now
        var presence = claim.presence.signal
        // Under a timeout it outlasts a short absence of all gateways, so that whoever starts next can wait for the device.
        let span =
            presence.ttl.map { min($0.value, 1e9) * (1 + Self.slack) }
            ?? claim.timeout.map { $0 * (1 + Self.slack) + Self.lease }
        let ttl = span.map { Int($0.rounded(.up)) + 1 }
        presence.time = context.wall
        // One that is in doubt says when it ends, so that the next leader does not take it for sure.
        presence.ttl = (ttl ?? (claim.isVouchedFor ? nil : Int(Self.lease))).map { JSONNumber($0) }
        presence.eventID = nil
        handle.claim(presence, in: key.room, lasting: ttl ?? Int(Self.lease))
        if ttl == nil, claim.isVouchedFor { renewals.set(key, at: context.now + Self.lease / 2) }
    }

    private func withdraw(_ key: RoomUser) {
        positions.claimEnds(key)
        handle.withdrawClaim(of: key)
    }
}

extension Signal {
    /// The user's devices that are online. An input's claim lists them in its payload, so that the next leader knows
    /// them.
    fileprivate var devices: [String] {
        get { data?["devices"]?.array?.compactMap(\.string) ?? [] }
        set {
            var fields = data ?? JSONObject()
            fields["devices"] = Array(newValue.suffix(16)).json
            data = fields
        }
    }
}
