/// Holds sliced work back while whatever takes its output is behind.
package final class Backpressure {
    package var hasRoom = true { didSet { if hasRoom && !oldValue { letThrough(steps: 0) } } }
    var waiting: [SlicedWork] = []

    package init() {}

    /// So that nobody starves while there is never room.
    package func letThrough(steps: Int) {
        let resumed = waiting
        waiting = []
        for slicedWork in resumed { slicedWork.resume(allowing: steps) }
    }
}
