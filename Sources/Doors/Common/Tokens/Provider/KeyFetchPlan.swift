import Time

/// When a provider may be asked for its keys.
struct KeyFetchPlan {
    private static let refreshInterval: Seconds = 600
    /// Anyone can make up a key id, so this is all the load that a client can put on the provider.
    private static let demandInterval: Seconds = 30
    private static let demandIntervalWithoutKeys: Seconds = 1

    private var hasKeys = false
    private var nextDemand = -Seconds.infinity
    private var retries = Backoff(first: 1, ceiling: demandInterval)

    /// Whether a token whose key is unknown may cause a fetch. Routine fetches do not count against it, so that a new
    /// key works on its first use.
    mutating func admitsDemand(at now: Seconds) -> Bool {
        guard now >= nextDemand else { return false }
        nextDemand = now + (hasKeys ? Self.demandInterval : Self.demandIntervalWithoutKeys)
        return true
    }

    /// Gives the time until the next routine fetch. It varies, so that gateways which start together drift apart.
    mutating func fetchSucceeded() -> Seconds {
        if !hasKeys { nextDemand = -.infinity }
        hasKeys = true
        return Self.refreshInterval * .random(in: 0.9...1)
    }

    /// Gives the time until the next try.
    mutating func fetchFailed() -> Seconds { hasKeys ? 2 * Self.demandInterval : retries.next() }
}
