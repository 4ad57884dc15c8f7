import Containers
import Time

/// Writes the answers that grow with a room. A large one holds megabytes until it is complete, so those take turns.
final class LongAnswers {
    private static let largeRoom = 1000
    private static let mostAtOnce = 2

    private let slicedWork: SlicedWork
    private var waiting = Queue<() -> Bool>()
    private var underWay = 0

    init(on scheduler: any Scheduler) { slicedWork = SlicedWork(.welcomes, on: scheduler) }

    /// Takes steps until one says that the answer has been sent. `count` is how many entries it has to look through.
    func write(among count: Int, _ step: @escaping () -> Bool) {
        guard count > Self.largeRoom else { return slicedWork.drain(step) }
        waiting.append(step)
        beginNext()
    }

    private func beginNext() {
        guard underWay < Self.mostAtOnce, let step = waiting.popFirst() else { return }
        underWay += 1
        slicedWork.repeatedly { [self] in
            if step() { return true }
            underWay -= 1
            beginNext()
            return false
        }
    }
}
