import Text
import Time

/// Which runs are online, which have ended for good, and which leads.
final class RunTable {
    private struct Peer {
        var lastHeard: Seconds
        /// Heard live, not merely replayed, since we started listening.
        var isProven: Bool
        var isReady: Bool
        var pass: Int
        /// Its own clock in its latest heartbeat.
        var uptime: Seconds?
        /// Set by its will.
        var endsAt: Seconds?
        var isStopping = false
        var claimsSession = false
        var appID: String?

        var couldLead: Bool { isProven && isReady && endsAt == nil }
    }

    enum News { case none, appeared, becameReady, hasEnded }

    /// Longer than any lease, so nothing of a run outlives the memory of its end.
    private static let memory = Seconds(2 * Timing.countLease)

    /// This gateway has taken the lead, and so writes what only one may.
    var isLeading = false
    var isStopping = false
    var claimsSession = false
    var claimedSessionAt: Seconds = 0
    var hasHeardOwnClaimToSession = false
    private(set) var own: RunID?
    private(set) var startedAt: Seconds = 0
    private(set) var isOwnReady = false
    /// The most retained messages that any gateway has seen the broker give to one filter, where that is in doubt.
    private(set) var longestReplay = 0
    /// When the others, in the broker's order, were told that this run is ready.
    private var readinessHeardAt: Seconds?
    /// Counts passes over the retained state. A run that was last heard in an earlier one is absent from the broker.
    private var pass = 0
    private var peers: [RunID: Peer] = [:]
    private var ended: [RunID: (time: Seconds, wasOwn: Bool)] = [:]

    var online: [RunID] { (Array(peers.keys) + [own].compactMap { $0 }).sorted() }

    /// Heard live, and with no will since.
    var livingPeers: [RunID] { peers.filter { $0.value.isProven && $0.value.endsAt == nil }.map(\.key) }

    /// The Pusher app id of the oldest living peer that is ready and serves one.
    var peersAppID: String? {
        livingPeers.sorted().compactMap { peers[$0] }.filter(\.isReady).compactMap(\.appID).first
    }

    func isOnline(_ run: RunID) -> Bool { run == own || peers[run] != nil }
    func hasEnded(_ run: RunID) -> Bool { ended[run] != nil }
    func wasOwn(_ run: RunID) -> Bool { ended[run]?.wasOwn ?? false }
    func isOrWasOwn(_ run: RunID?) -> Bool { run.map { $0 == own || wasOwn($0) } ?? false }

    /// The oldest run that is ready, and was heard live.
    var leader: RunID? {
        online.first { run in
            peers[run]?.couldLead ?? isOwnReady
        }
    }

    /// Another gateway could lead, and is not stopping.
    var hasSuccessor: Bool { peers.values.contains { $0.couldLead && !$0.isStopping } }

    var isSessionClaimedByPeer: Bool { peers.values.contains { $0.claimsSession && $0.isProven && $0.endsAt == nil } }

    /// How many runs stand before this one in the line for the lead, ready or not.
    var olderCount: Int {
        own.map { own in peers.count { $0.key < own && $0.value.endsAt == nil && !$0.value.isStopping } } ?? 0
    }

    /// No run that is ready comes before this one.
    var isFirstInLine: Bool {
        guard let own else { return false }
        return !peers.contains { $0.value.isReady && $0.value.endsAt == nil && ($0.key < own || !isOwnReady) }
    }

    /// The lead changes hands at one heartbeat, which both runs hear at the same point among the broker's messages. An
    /// older run that was only replayed may be alive, and gets a moment to say so.
    func mayLead(at now: Seconds) -> Bool {
        guard own != nil, leader == own, let readinessHeardAt else { return false }
        return isFirstInLine || now >= readinessHeardAt + Timing.introduction
    }

    func setOwnReadiness(_ isReady: Bool, at now: Seconds) {
        isOwnReady = isReady
        readinessHeardAt = isReady && peers.isEmpty ? now : nil
    }

    func heardOwnReadiness(at now: Seconds) { if isOwnReady && readinessHeardAt == nil { readinessHeardAt = now } }

    func start(_ run: RunID, at now: Seconds) {
        own = run
        startedAt = now
        longestReplay = 0
    }

    func noteReplay(of count: Int) { longestReplay = max(longestReplay, count) }

    func stop(at now: Seconds) -> RunID? {
        if let own { ended[own] = (now, true) }
        return own.take()
    }

    func passStarted() { pass += 1 }

    func heard(_ run: RunID, isLive: Bool, isReady: Bool, uptime: Seconds?, at now: Seconds) -> News {
        guard ended[run] == nil else { return .hasEnded }
        let known = peers[run]
        var peer = known ?? Peer(lastHeard: now, isProven: false, isReady: isReady, pass: pass)
        peer.pass = pass
        peer.isReady = isReady
        if isLive { peer.isProven = true }
        // A replayed heartbeat with a later uptime is a sign of life too: its live copy was dropped on the way here.
        if isLive || uptime ?? 0 > peer.uptime ?? .infinity { peer.lastHeard = now }
        peer.uptime = uptime
        peers[run] = peer
        guard let known else { return .appeared }
        return isReady && !known.isReady ? .becameReady : .none
    }

    func note(isStopping: Bool, claimsSession: Bool, of run: RunID) {
        peers[run]?.isStopping = isStopping
        peers[run]?.claimsSession = claimsSession
    }

    func note(appID: String?, of run: RunID) { peers[run]?.appID = appID }

    func heardWill(of run: RunID, at now: Seconds) {
        guard let peer = peers[run] else {
            if run != own && ended[run] == nil { ended[run] = (now, false) }
            return
        }
        peers[run]?.endsAt = peer.endsAt ?? now + Timing.willGrace
    }

    /// We may have missed heartbeats, so every silence counts from now.
    func forgiveSilence(at now: Seconds) {
        for run in peers.keys { peers[run]?.lastHeard = now }
    }

    /// Nothing that we knew from before can be relied on, for life or for death.
    func startedListening(at now: Seconds) {
        peers = peers.mapValues { Peer(lastHeard: now, isProven: false, isReady: $0.isReady, pass: $0.pass) }
    }

    func hasSilence(at now: Seconds) -> Bool { peers.values.contains { $0.lastHeard + Timing.silence <= now } }

    /// Silence is measured up to when one of our own heartbeats was sent that has since come back. Whatever the
    /// others sent before it has come too, so neither a backlog nor a pause of ours can be taken for their death.
    func endSilent(heardUpTo horizon: Seconds, at now: Seconds) -> [RunID] {
        end(at: now) { $0.lastHeard + Timing.silence <= horizon }
    }

    func endWilled(at now: Seconds) -> [RunID] {
        if ended.values.contains(where: { $0.time + Self.memory < now }) {
            ended = ended.filter { $1.time + Self.memory >= now }
        }
        return end(at: now) { $0.endsAt.map { $0 <= now } ?? false }
    }

    func endAbsent(at now: Seconds) -> [RunID] { end(at: now) { $0.pass < pass } }

    private func end(at now: Seconds, where isOver: (Peer) -> Bool) -> [RunID] {
        let over = peers.filter { isOver($0.value) }.keys.sorted()
        for run in over {
            peers[run] = nil
            ended[run] = (now, false)
        }
        return over
    }
}
