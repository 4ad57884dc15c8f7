import Rooms
import Signals

/// What later subscribers are given. The publisher's gateway retains each message on `<room>/history/<topic>/<id>`.
enum History {
    static let folder = "history"

    static func recordKind(_ settings: VideoSDKSettings) -> DoorRecordKind {
        var kind = DoorRecordKind(folder + "/<topic>/<id>") { record throws(Refusal) in
            guard let time = try Post(payload: record.payload, limits: settings.limits).message.timestamp else {
                throw Refusal("a message in the history needs a timestamp")
            }
            return time
        }
        var limits = RecordLimits()
        limits.bytes = settings.history.size
        limits.leastBytes = 1024
        limits.countInFolder = settings.history.messages
        limits.bytesInFolder = ProtooFrame.largestList
        limits.lifetime = settings.history.lifetime
        kind.limits = limits
        // Only a participant's message is followed by its record.
        kind.leftBy = { event, place in
            guard case .doorEvent(let event) = event, event.user != nil, let room = place.room,
                let post = try? Post(event, limits: settings.limits), post.persist
            else { return nil }
            return record(of: post, in: room, limits: settings.history)
        }
        return kind
    }

    static func record(of post: Post, in room: RoomName, limits: HistoryLimits) -> DoorRecord? {
        post.message.id.map { id in
            DoorRecord(
                address: DoorAddress(.videosdk, room.text), path: [folder, post.message.topic, id],
                payload: post.encoded,
                lifetime: Int(limits.lifetime.rounded(.up)))
        }
    }

    /// Oldest first.
    static func posts(on topic: String, in room: RoomName, of state: RoomState, limits: AppLimits) -> [Post] {
        state.records(at: DoorAddress(.videosdk, room.text), in: [folder, topic]).compactMap { record in
            var post = try? Post(payload: record.payload, limits: limits)
            post?.message.topic = topic
            post?.message.id = record.path.last
            return post
        }
    }
}
