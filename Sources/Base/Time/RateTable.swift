/// A `RateLimit` for each of any number of senders. It holds only those that have sent lately.
package struct RateTable<Key: Hashable> {
    private var recent: [Key: RateLimit] = [:]
    private var older: [Key: RateLimit] = [:]
    private var nextForgetting: Seconds = 0

    package init() {}

    package mutating func admits(_ key: Key, perSecond: Int, at now: Seconds) -> Bool {
        var rate = recent[key] ?? older[key] ?? RateLimit(perSecond: perSecond)
        defer { recent[key] = rate }
        return rate.admits(at: now)
    }

    package mutating func charge(_ key: Key, _ tokens: Int) {
        if recent[key] == nil { older[key]?.charge(tokens) } else { recent[key]?.charge(tokens) }
    }

    /// A bucket that has gone unused for two seconds is full again, unless it is in debt.
    package mutating func forgetIdle(at now: Seconds) {
        guard now >= nextForgetting else { return }
        nextForgetting = now + 2
        older = recent.merging(older.lazy.filter { $0.value.isInDebt(at: now) }.map { ($0.key, $0.value) }) { used, _ in
            used
        }
        recent = [:]
    }
}
