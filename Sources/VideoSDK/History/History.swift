import Signals
import Text
import Time

/// What later subscribers are given. The publisher's gateway retains each message on `<room>/history/<topic>/<id>`,
/// every gateway keeps what it hears, and the leader deletes what is over a limit.
final class History {
    private static let folder = "history"

    private let context: VideoSDKContext
    private(set) var table = HistoryTable()

    init(_ context: VideoSDKContext) { self.context = context }

    private var limits: HistoryLimits { context.settings.history }

    func store(_ post: Post, in room: RoomName) {
        guard let id = post.message.id else { return }
        var record = Self.emptyRecord(id, in: RoomTopic(room: room, topic: ExactText(post.message.topic)))
        (record.payload, record.lifetime) = (post.encoded, Int(limits.lifetime.rounded(.up)))
        context.hub.store(record, .queued)
    }

    /// What is no signal is kept as it is delivered, ahead of its record, so that no subscriber falls between the two.
    func keep(_ post: Post, size: Int, in room: RoomName, for lifetime: Seconds = .infinity) {
        guard let id = post.message.id, let time = post.message.timestamp else { return }
        let entry = HistoryTable.Entry(
            place: RoomTopic(room: room, topic: ExactText(post.message.topic)), id: id, time: time, post: post,
            size: size, expiry: context.loop.now + min(lifetime, limits.lifetime))
        for evicted in table.add(entry, limits: limits) {
            context.evictions.add()
            if context.hub.isLeader { context.hub.store(Self.emptyRecord(evicted.id, in: evicted.place), .queued) }
        }
    }

    func read(_ record: DoorRecord) {
        guard record.path.count == 3, record.path[0] == Self.folder, let room = RoomName(record.address.name)
        else { return }
        let (topic, id) = (record.path[1], record.path[2])
        guard !record.payload.isEmpty else {
            return table.remove(id, from: RoomTopic(room: room, topic: ExactText(topic)))
        }
        do {
            var post = try Post(payload: record.payload, limits: context.settings.limits)
            (post.message.topic, post.message.id) = (topic, id)
            keep(post, size: record.payload.count, in: room, for: record.lifetime.map(Seconds.init) ?? .infinity)
        } catch {
            context.log.warning("videosdk: ignored a message in the history of \(room): \(error)")
        }
    }

    func sweep() { table.removeExpired(at: context.loop.now) }

    private static func emptyRecord(_ id: String, in place: RoomTopic) -> DoorRecord {
        DoorRecord(address: DoorAddress(.videosdk, place.room.text), path: [folder, place.topic.text, id], payload: [])
    }
}
