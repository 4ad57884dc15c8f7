import Formats
import Rooms
import Signals
import Text
import Time

/// The last event of each cache channel. Every gateway keeps each event as it comes back from the broker, so they agree on
/// the last. The leader also retains it on `<channel>/cache`, for gateways that start later.
enum ChannelCache {
    static let folder = "cache"
    private static let lifetime: Seconds = 1800

    static func recordKind(_ app: PusherSettings) -> DoorRecordKind {
        var kind = DoorRecordKind(folder, check: check)
        var limits = RecordLimits()
        limits.count = app.cachedChannels
        limits.bytes = app.cacheSize
        limits.lifetime = lifetime
        kind.limits = limits
        kind.isWrittenByLeader = true
        let cachesLikes = (app.rooms.named.values + [app.rooms.template]).contains { $0?.likes?.mayBeCached == true }
        kind.leftBy = { event, place in
            if case .like = event, !cachesLikes { return nil }
            return cacheable(event, in: place, app: app).map {
                DoorRecord(address: $0.channel.address, path: [folder], payload: $0.record)
            }
        }
        return kind
    }

    /// What the HTTP API and MQTT publish is kept. Client events, reactions and locations are not.
    private static func cacheable(_ event: RoomEvent, in place: Place, app: PusherSettings) -> ChannelEvent? {
        switch event {
        case .doorEvent(let event):
            guard ChannelName(event.address)?.isCached == true, let event = try? ChannelEvent(event, limits: app.limits)
            else { return nil }
            return event.isFromClient ? nil : event
        case .like(let signal, _):
            guard let channel = place.room.flatMap({ app.channels.channel(.likes, of: $0) }), channel.isCached,
                let like = PusherFormat.event(for: signal, names: app.channels.names(in: place.room)),
                like.channel == .likes
            else { return nil }
            return try? ChannelEvent(channel: channel, name: like.name, data: like.data)
        case .reaction, .moved, .positionEnded, .joined, .left, .record, .subscribers, .stats, .zone, .seen,
            .announcement, .task:
            return nil
        }
    }

    private static func check(_ record: DoorRecord) throws(Refusal) -> Timestamp? {
        guard let channel = ChannelName(record.address), channel.isCached else {
            throw Refusal("only a channel with a prefix such as cache- or private-cache- has a cache")
        }
        do { _ = try ChannelEvent(record: record.payload, on: channel) } catch {
            throw Refusal("ignored the cache of \(channel): \(error)")
        }
        return nil
    }
}

extension RoomState {
    /// With the whole seconds for which it will still be kept.
    func cachedEvent(on channel: ChannelName) -> (event: ChannelEvent, ttl: Int?)? {
        guard let record = record(at: channel.address, path: [ChannelCache.folder]),
            let event = try? ChannelEvent(record: record.payload, on: channel)
        else { return nil }
        return (event, record.lifetime)
    }
}

extension NameTemplate {
    /// A room's name may complete the prefix.
    fileprivate var mayBeCached: Bool {
        ChannelName.cachePrefixes.contains { prefix.begins(with: $0) || mentions(.room) && $0.begins(with: prefix) }
    }
}
