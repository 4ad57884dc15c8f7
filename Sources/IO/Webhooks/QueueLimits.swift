import Time

/// How long a receiver's events may wait, and how many of them.
package struct QueueLimits: Hashable, Sendable {
    package var retry: Seconds = 86_400
    package var count = 10_000

    package init() {}
}
