import Time

/// A gateway hears and holds only the scopes that something here has a use for.
extension Hub {
    /// How long a request waits for what it reads.
    private static let longestRead: Seconds = 5

    /// Without the broker, a scope stays as it was last known.
    package func isLoaded(_ scope: Scope) -> Bool { loaded.contains(scope) }

    /// An open room is watched already. Each call needs its `unwatch`.
    package func watch(_ scope: Scope) { backend.watch(scope) }

    package func unwatch(_ scope: Scope) { backend.unwatch(scope) }

    /// For scopes that the caller watches: does the work once nothing more in them can be missed, at once if that is so
    /// now. While the broker is away it waits for at most 2 s, and what is found later comes as events.
    package func whenLoaded(_ scopes: [Scope], while isWanted: @escaping () -> Bool, do work: @escaping () -> Void) {
        guard !scopes.allSatisfy(isLoaded) else { return work() }
        loaded.wait(for: scopes, atMost: .infinity, while: isWanted) { _ in work() }
    }

    /// For a request: loads the scopes, and says whether what they hold is current. They are kept for a while, for the
    /// next request.
    package func read(_ scopes: [Scope], then answer: @escaping (_ isCurrent: Bool) -> Void) {
        guard standing.isReady, !isLoaded(.everything) else { return answer(standing.isReady) }
        scopes.forEach(watch)
        loaded.wait(for: scopes, atMost: Self.longestRead) { [self] isLoaded in
            answer(isLoaded)
            scopes.forEach(unwatch)
        }
    }

    func finishedLoading(_ scope: Scope) {
        loaded.insert(scope)
        switch scope {
        case .place(let place): rooms[place]?.refresh()
        case .subscriberCounts: break
        // Whoever is admitted to a room before its turn comes would be told of its members twice.
        case .everything: return refreshRooms { [self] in loaded.wake(scope) }
        }
        loaded.wake(scope)
    }

    /// Forgets a scope that is no longer heard. The backend removes its members and positions by separate events.
    func letGo(of scope: Scope) {
        loaded.remove(scope)
        tables.forget(scope)
    }
}
