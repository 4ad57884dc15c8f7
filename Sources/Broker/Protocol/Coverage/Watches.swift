import Containers
import Rooms
import Time

/// The scopes that this gateway has a use for, and how far each has come: subscribed to, then loaded.
final class Watches {
    private enum Stage { case unsubscribed, subscribing, subscribed, loading, loaded }

    private struct Watch {
        var holders: Int32 = 0
        var stage = Stage.unsubscribed
        /// Its messages are taken. Like `isKnown`, this outlasts a lost connection.
        var isHeard = false
        /// The hub has been told that it is loaded.
        var isKnown = false
    }

    /// How long a scope is kept after its last use, so that a page that reloads costs nothing.
    static let linger: Seconds = 10
    /// Anyone can make up channels, and each that lingers is a subscription on the broker.
    private static let mostLingering = 2000
    private static let largestBatch = 256
    /// When scopes open faster than `openings` allows, hearing everything is cheaper. The gateway then does that for
    /// this long.
    private static let rushHour: Seconds = 60

    private(set) var hearsEverything = false
    private(set) var knowsEverything = false
    private let decisions: Decisions
    private var table = ShardedDictionary<Scope, Watch>()
    private var holdersOfEverything = 0
    private var everythingLingersUntil = -Seconds.infinity
    private var openings = RateLimit(perSecond: 200, burst: 1000)
    private var lingering = Deadlines<Scope>()
    // A scope in these may have moved on or gone since.
    private var toSubscribe = Queue<Scope>()
    private var toLoad = Queue<Scope>()
    private var toLoadAgain = Queue<Scope>()

    init(decisions: Decisions) { self.decisions = decisions }

    var all: [Scope] { table.keys }
    var count: Int { table.count }

    func wantsEverything(at now: Seconds) -> Bool { holdersOfEverything > 0 || now < everythingLingersUntil }
    func hears(_ scope: Scope) -> Bool { hearsEverything || table[scope]?.isHeard == true }
    func knows(_ scope: Scope) -> Bool { knowsEverything || table[scope]?.isKnown == true }

    // MARK: Being used

    func hold(_ scope: Scope, at now: Seconds) {
        guard scope != .everything else {
            holdersOfEverything += 1
            return
        }
        let known = table[scope]
        table[scope, default: Watch()].holders += 1
        if known?.holders == 0 { lingering.cancel(scope) }
        if known == nil, !openings.admits(at: now) { everythingLingersUntil = now + Self.rushHour }
        guard known == nil, !knowsEverything else { return }
        if hearsEverything { queueForLoading(scope) } else { toSubscribe.append(scope) }
    }

    func release(_ scope: Scope, at now: Seconds) {
        guard scope != .everything else {
            holdersOfEverything -= 1
            everythingLingersUntil = max(everythingLingersUntil, now + Self.linger)
            return
        }
        table[scope]?.holders -= 1
        guard table[scope]?.holders == 0 else { return }
        if knowsEverything { table[scope] = nil } else { lingering.set(scope, at: now + Self.linger) }
    }

    /// Drops those that have lingered long enough, and says of each whether it has a subscription of its own.
    func dropUnused(at now: Seconds, keeping isNeeded: (Scope) -> Bool) -> [(scope: Scope, isSubscribed: Bool)] {
        var dropped: [(scope: Scope, isSubscribed: Bool)] = []
        var kept: [Scope] = []
        while dropped.count < 16 * Self.largestBatch,
            let scope = lingering.popExpired(at: lingering.count > Self.mostLingering ? now + 2 * Self.linger : now)
        {
            guard let stage = table[scope]?.stage, stage != .subscribing, stage != .loading, !isNeeded(scope) else {
                kept.append(scope)
                continue
            }
            table[scope] = nil
            decisions.announce(.unloaded(scope))
            dropped.append((scope, stage != .unsubscribed && !hearsEverything))
        }
        for scope in kept { lingering.set(scope, at: now + Self.linger) }
        return dropped
    }

    // MARK: Subscribing and loading

    var hasAnyToSubscribe: Bool { !toSubscribe.isEmpty }

    func takeToSubscribe() -> [Scope] { take(from: &toSubscribe, in: .unsubscribed, to: .subscribing) }

    func subscribed(to scopes: [Scope]) {
        for scope in scopes where table[scope]?.stage == .subscribing { queueForLoading(scope) }
    }

    /// Apps wait for a first load, so those go first, unless the others have had no turn.
    func takeToLoad(isRepeatsTurn: Bool) -> [Scope] {
        let first = isRepeatsTurn ? [] : takeFirstLoads()
        guard first.isEmpty else { return first }
        let repeats = take(from: &toLoadAgain, in: .subscribed, to: .loading)
        return repeats.isEmpty ? takeFirstLoads() : repeats
    }

    func takeFirstLoads() -> [Scope] { take(from: &toLoad, in: .subscribed, to: .loading) }

    func loaded(_ scope: Scope) {
        guard let watch = table[scope], watch.stage == .loading else { return }
        table[scope]?.stage = .loaded
        table[scope]?.isKnown = true
        if !watch.isKnown && !knowsEverything { decisions.announce(.loaded(scope)) }
    }

    func loadAgain(_ scope: Scope) { if table[scope]?.stage == .loaded { queueForLoading(scope) } }

    /// The listening connection has gone, with its subscriptions.
    func startOver() {
        toSubscribe = Queue()
        toLoad = Queue()
        toLoadAgain = Queue()
        guard !knowsEverything else { return }
        for scope in all {
            table[scope]?.stage = .unsubscribed
            if !hearsEverything { toSubscribe.append(scope) }
        }
    }

    // MARK: Everything

    /// Gives the scopes whose own subscriptions are no longer needed.
    func startHearingEverything() -> [Scope] {
        hearsEverything = true
        toSubscribe = Queue()
        let subscribed = table.filter { $0.value.stage != .unsubscribed }.map(\.key)
        for scope in all where table[scope]?.stage == .unsubscribed || table[scope]?.stage == .subscribing {
            queueForLoading(scope)
        }
        return subscribed
    }

    func loadedEverything() {
        guard !knowsEverything else { return }
        knowsEverything = true
        startOver()
        decisions.announce(.loaded(.everything))
    }

    /// What is in use stays heard and known.
    func stopHearingEverything() {
        for scope in all {
            table[scope]?.isHeard = true
            guard knowsEverything else { continue }
            table[scope]?.isKnown = true
            decisions.announce(.loaded(scope))
        }
        hearsEverything = false
        knowsEverything = false
        startOver()
        decisions.announce(.unloaded(.everything))
    }

    private func queueForLoading(_ scope: Scope) {
        table[scope]?.stage = .subscribed
        if table[scope]?.isKnown == true { toLoadAgain.append(scope) } else { toLoad.append(scope) }
    }

    private func take(from queue: inout Queue<Scope>, in stage: Stage, to next: Stage) -> [Scope] {
        var batch: [Scope] = []
        while batch.count < Self.largestBatch, let scope = queue.popFirst() {
            guard table[scope]?.stage == stage else { continue }
            table[scope]?.stage = next
            table[scope]?.isHeard = true
            batch.append(scope)
        }
        return batch
    }
}
