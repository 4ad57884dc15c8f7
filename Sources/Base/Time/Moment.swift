/// A length of time, or a reading of the event loop's monotonic clock.
package typealias Seconds = Double

/// One instant on both clocks. Deadlines are set on the monotonic one, and payloads are dated by the wall.
package struct Moment: Sendable {
    package var now: Seconds
    package var wall: Timestamp

    package init(now: Seconds, wall: Timestamp) {
        self.now = now
        self.wall = wall
    }

    /// A time on the wall clock, on the monotonic one. One that is absent or still to come counts as now.
    package func instant(of time: Timestamp?) -> Seconds { now - max(wall.seconds - (time ?? wall).seconds, 0) }
}
