import Net
import Signals
import Time

/// Tells a newcomer what a room holds, no faster than it reads. It hears the room's changes meanwhile.
package final class Welcome {
    private static let longestBacklog = 256 << 10
    /// Enough to be worth a write.
    private static let signalsInStep = 64

    private let signals: AnyIterator<Signal>
    private let reader: any PacedReader
    private let slicedWork: SlicedWork
    private let isWanted: () -> Bool
    private let send: (Signal) -> Void

    /// The first few are sent before it returns. It ends early once it is not wanted.
    @discardableResult package init(
        _ signals: AnyIterator<Signal>, to reader: any PacedReader, slicedWork: SlicedWork,
        while isWanted: @escaping () -> Bool, send: @escaping (Signal) -> Void
    ) {
        self.signals = signals
        self.reader = reader
        self.slicedWork = slicedWork
        self.isWanted = isWanted
        self.send = send
        if step() { slicedWork.repeatedly(step) }
    }

    private func step() -> Bool {
        guard isWanted() else { return false }
        for _ in 0..<Self.signalsInStep {
            guard let signal = signals.next() else { return false }
            send(signal)
            guard reader.backlogSize < min(Self.longestBacklog, reader.backlogLimit / 2) else {
                reader.whenCaughtUp { [self] in slicedWork.repeatedly(step) }
                return false
            }
        }
        return true
    }
}
