import JSON
import MQTT
import Signals
import Text
import Time

/// Erases users, as far as every gateway must. The leader's part is `ErasureTask`.
package final class Erasures {
    /// The topics of other fleets on which a user's devices have retained something.
    package typealias Outcome = Result<[String], Refusal>

    static let retainedProperty = "retained"
    /// Longer than it takes to replace a leader that has frozen.
    private static let patience: Seconds = 30
    private static let mostStaleMessages = 50

    /// Whether any input could read a retained message again.
    package var hasInputs = false
    let requests: RetainedTable<ErasureRecord>
    let tombstones: RetainedTable<TombstoneRecord>
    weak var task: ErasureTask?
    private unowned let hub: Hub
    private let waiters: Waiters<RoomUser, [String]>

    init(of hub: Hub) {
        self.hub = hub
        requests = hub.tables.table(of: ErasureRecord.self)
        tombstones = hub.tables.table(of: TombstoneRecord.self)
        waiters = Waiters(on: hub.scheduler)
        requests.observe { [unowned self] in heard($0) }
    }

    /// In a room that has loaded. It answers once the leader has done it.
    package func erase(_ key: RoomUser, then answer: @escaping (Outcome) -> Void) throws(Refusal) {
        var unanswered = Optional(answer)
        try requests.checkRoom(for: key)
        try tombstones.checkRoom(for: TombstoneRecord.hash(of: key))
        try requests.publish(
            .init(), for: key, .confirmed { if case .failure(let reason) = $0 { unanswered.take()?(.failure(reason)) } }
        )
        hub.watch(.place(.room(key.room)))
        waiters.add(for: key, atMost: Self.patience) { [hub] topics in
            hub.unwatch(.place(.room(key.room)))
            let silence = Refusal.unavailable(
                "no gateway has led since. The request stands, and the next leader erases the user")
            unanswered.take()?(topics.map(Outcome.success) ?? .failure(silence))
        }
    }

    func isUnderWay(_ key: RoomUser) -> Bool { !requests.isEmpty && requests[key] != nil }

    package var isEmpty: Bool { requests.isEmpty && tombstones.isEmpty }

    /// Whether an input must drop a message because it dates from before the user's erasure. Once the user speaks
    /// again, only the replays that were already found stay hidden.
    package func hides(_ key: RoomUser, in message: Publication, isReplay: Bool, isSignOfLife: Bool) -> Bool {
        if isUnderWay(key), task?.hasBegun(key) != true { return true }
        let hash = TombstoneRecord.hash(of: key)
        guard var tombstone = tombstones[hash] else { return false }
        defer { tombstones.set(tombstone, for: hash) }
        guard isReplay else {
            if isSignOfLife { tombstone.hidesReplays = false }
            return false
        }
        let digest = TaskFeed.id(of: Bytes(message.topic) + message.payload)
        guard tombstone.hidesReplays else { return tombstone.staleMessages.contains(digest) }
        task?.foundRetained(on: message.topic, of: key)
        if !tombstone.staleMessages.contains(digest) {
            tombstone.staleMessages = tombstone.staleMessages.suffix(Self.mostStaleMessages - 1) + [digest]
        }
        return true
    }

    func tick() { waiters.tick() }

    func setTombstone(of key: RoomUser) {
        setTombstone(TombstoneRecord.hash(of: key), in: key.room, hidesReplays: hasInputs)
    }

    func eraseTracks(in room: RoomName) {
        if hub.rules.hasRecorder {
            setTombstone(TombstoneRecord.hash(of: room), in: room, hidesReplays: false)
        }
    }

    private func setTombstone(_ hash: String, in room: RoomName, hidesReplays: Bool) {
        let now = hub.scheduler.wall
        let until =
            Timestamp(
                seconds: now.seconds + max(hub.rules.audience(of: room).tracks, hidesReplays ? 365 * 86_400 : 0)
                    + 86_400) ?? now
        tombstones.set(
            TombstoneRecord.Value(time: now, until: until, hidesReplays: hidesReplays), for: hash, pace: .always)
    }

    /// Puts their apps out, and drops all that this gateway holds of them.
    func forget(_ key: RoomUser) {
        if let room = hub.rooms[.room(key.room)] {
            room.putOut(key.user, because: Refusal("this user has been erased", cause: .forbidden))
            for index in hub.recordIndexes {
                index.deleteAll(in: room) {
                    $0.payload.mentions(key.user) || $0.key.path.contains(ExactText(key.user.text))
                }
            }
        }
        hub.backend.forget(key)
        hub.bans.set(nil, for: key)
        hub.seen.table.set(nil, for: key)
        for forget in hub.forgetters { forget(key) }
    }

    private func heard(_ change: RetainedTable<ErasureRecord>.Change) {
        let key = change.key
        guard change.value == nil else {
            forget(key)
            task?.review(key)
            return
        }
        guard let listed = change.message?.content[property: Self.retainedProperty] else { return }
        // The events that told of the user's removal name them too, so the past is forgotten once more now that the
        // erasure is over.
        hub.rooms[.room(key.room)]?.tellListeners { $0.forgetPast() }
        for forget in hub.forgetters { forget(key) }
        waiters.finish(key, with: listed.fields(separatedBy: "#").filter { !$0.isEmpty })
    }
}

extension Bytes {
    /// Whether it has their id as a JSON string, also within another string.
    func mentions(_ user: UserID) -> Bool {
        let quoted = user.json.encoded()
        return [quoted, JSONValue.string(String(decoding: quoted, as: UTF8.self)).encoded().dropFirst().dropLast()]
            .contains { id in
                indices.contains { self[$0...].starts(with: id) }
            }
    }
}
