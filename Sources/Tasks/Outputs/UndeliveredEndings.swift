import MQTT
import Time

/// The users or rooms of which another broker may still retain what has ended.
///
/// An ending is struck from the table only once that broker has it, or the next leader would leave a ghost there.
final class UndeliveredEndings<Key: Hashable> {
    private let broker: any RemoteClient
    private let slicedWork: SlicedWork
    private var unawaited: Set<Key> = []
    private var awaited: Set<Key> = []

    init(at broker: any RemoteClient, slicedWork: SlicedWork) {
        self.broker = broker
        self.slicedWork = slicedWork
    }

    func contains(_ key: Key) -> Bool { unawaited.contains(key) || awaited.contains(key) }

    func add(_ key: Key) { unawaited.insert(key) }

    /// One batch is awaited at a time.
    func tick(delivered: @escaping (Key) -> Void) {
        guard awaited.isEmpty, !unawaited.isEmpty else { return }
        swap(&awaited, &unawaited)
        broker.whenStateIsDelivered { [weak self] in
            guard let self else { return }
            slicedWork.forEach(awaited) { [self] key in
                awaited.remove(key)
                if !unawaited.contains(key) { delivered(key) }
            }
        }
    }

    func stop() {
        slicedWork.cancelAll()
        awaited = []
    }
}
