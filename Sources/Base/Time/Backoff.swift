/// Delays that double up to a ceiling, with jitter so that many clients do not return at once.
package struct Backoff {
    private let first: Seconds
    private let ceiling: Seconds
    private var current: Seconds

    package init(first: Seconds, ceiling: Seconds) {
        self.first = first
        self.ceiling = ceiling
        current = first
    }

    package mutating func next() -> Seconds {
        defer { current = min(current * 2, ceiling) }
        return .random(in: current / 2...current)
    }

    package mutating func reset() { current = first }
}
