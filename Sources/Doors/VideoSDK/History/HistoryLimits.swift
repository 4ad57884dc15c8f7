import Time

/// How much is kept of what participants publish with `persist`.
package struct HistoryLimits: Equatable, Sendable {
    /// For each topic of a room.
    package var messages = 100
    /// Bytes, over all rooms.
    package var size = 8 << 20
    package var lifetime: Seconds = 3600

    package init() {}
}
