import Containers
import Time

/// Which scopes this gateway knows whole, and who waits for the others.
final class LoadedScopes {
    private final class Wait: HashableByIdentity {
        /// The scopes that may not have loaded yet. The wait is filed under the last of them.
        var missing: [Scope]
        let isWanted: () -> Bool
        let givesUpAt: Seconds
        let finish: (_ isLoaded: Bool) -> Void

        init(for scopes: [Scope], until end: Seconds, isWanted: @escaping () -> Bool, finish: @escaping (Bool) -> Void)
        {
            missing = scopes
            givesUpAt = end
            self.isWanted = isWanted
            self.finish = finish
        }
    }

    /// Without the broker nobody waits longer. With one tick of slack, that is within 2 s.
    private static let patience: Seconds = 1.5

    private let scheduler: any Scheduler
    private let slicedWork: SlicedWork
    private var hasEverything = false
    /// Empty while it has everything.
    private var scopes = ShardedDictionary<Scope, Void>()
    private var waits = Groups<Scope, Wait>()
    private var reviews = Deadlines<Wait>()

    init(on scheduler: any Scheduler) {
        self.scheduler = scheduler
        slicedWork = SlicedWork(.welcomes, on: scheduler)
    }

    func contains(_ scope: Scope) -> Bool { hasEverything || scopes[scope] != nil }

    func insert(_ scope: Scope) {
        guard scope == .everything else {
            scopes[scope] = ()
            return
        }
        hasEverything = true
        scopes = ShardedDictionary()
    }

    func remove(_ scope: Scope) {
        if scope == .everything { hasEverything = false } else { scopes[scope] = nil }
    }

    /// Goes on with those who waited for it.
    func wake(_ scope: Scope) {
        let woken = scope == .everything ? waits.keys.flatMap { waits[$0] } : Array(waits[scope])
        slicedWork.forEach(woken) { [self] in if withdraw($0) { proceed($0) } }
    }

    func wait(
        for scopes: [Scope], atMost longest: Seconds, while isWanted: @escaping () -> Bool = { true },
        then finish: @escaping (_ isLoaded: Bool) -> Void
    ) {
        proceed(Wait(for: scopes, until: scheduler.now + longest, isWanted: isWanted, finish: finish))
    }

    func tick(isReady: Bool) {
        slicedWork.drain { [self] in
            guard let wait = reviews.popExpired(at: scheduler.now) else { return false }
            withdraw(wait)
            if isReady, scheduler.now < wait.givesUpAt { proceed(wait) } else if wait.isWanted() { wait.finish(false) }
            return true
        }
    }

    private func proceed(_ wait: Wait) {
        guard wait.isWanted() else { return }
        while wait.missing.last.map(contains) == true { wait.missing.removeLast() }
        guard let next = wait.missing.last else { return wait.finish(true) }
        waits.insert(wait, under: next)
        reviews.set(wait, at: min(scheduler.now + Self.patience, wait.givesUpAt))
    }

    /// False if it is no longer waiting.
    @discardableResult private func withdraw(_ wait: Wait) -> Bool {
        guard let scope = wait.missing.last, waits[scope].contains(wait) else { return false }
        waits.remove(wait, from: scope)
        reviews.cancel(wait)
        return true
    }
}
