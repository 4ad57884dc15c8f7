import Signals
import Time

/// The leader's part in a mirror: it deletes from the broker what was evicted, and retains what events have left, for
/// gateways that start later.
final class RecordWriter: LeaderTask {
    /// After this a record whose copy never came is written again.
    private static let retryInterval: Seconds = 60

    private let mirror: DoorRecordTable
    /// When each write that is still on its way was sent. One at a time, so a busy channel makes few.
    private var sentAt: [RecordKey: Seconds] = [:]
    private var retries = Deadlines<RecordKey>()

    init(_ mirror: DoorRecordTable) {
        self.mirror = mirror
        mirror.writer = self
        for record in mirror.oldestFirst where record.awaitedSince != nil { write(record.key) }
    }

    private var now: Seconds { mirror.hub.scheduler.now }

    func write(_ key: RecordKey) {
        guard mirror.kind.isWrittenByLeader, now >= sentAt[key, default: -.infinity] + DoorRecordTable.copyDelay,
            let stored = mirror.stored(at: key), stored.awaitedSince != nil, let record = stored.current(at: now)
        else { return }
        sentAt[key] = now
        retries.set(key, at: now + Self.retryInterval)
        publish(record)
    }

    func copyArrived(of key: RecordKey) {
        sentAt[key] = nil
        retries.cancel(key)
    }

    func delete(_ record: StoredRecord) {
        copyArrived(of: record.key)
        publish(record.deletion)
    }

    func tick() {
        for key in retries.takeExpired(at: now) {
            sentAt[key] = nil
            write(key)
        }
    }

    func stop(because reason: LeaderTaskEnd) { mirror.writer = nil }

    /// One that is too large was refused as an event already, and one that is lost on the way is counted by the backend.
    private func publish(_ record: DoorRecord) {
        try? mirror.hub.backend.publish(.record(record), in: mirror.hub.place(of: record.address), .queued)
    }
}
