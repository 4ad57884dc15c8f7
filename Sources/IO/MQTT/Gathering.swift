/// Decides after which batches of a kept session it pays to pause, so that the next can grow.
package struct Gathering {
    /// How large a batch is known to be able to grow. The broker may let out no more at a time.
    private var attainable = 0
    private var hasPaused = false

    package init() {}

    package mutating func shouldPause(afterBatchOf count: Int, isMoreWaiting: Bool) -> Bool {
        attainable = hasPaused ? count : max(attainable, count)
        hasPaused = !isMoreWaiting && 2 * count <= attainable
        return hasPaused
    }
}
