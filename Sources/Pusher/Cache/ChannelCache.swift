import Net
import Signals
import Time

/// What cache channels replay. Every gateway keeps each event as it comes back from the broker, so they agree on the
/// last. The leader also retains it on `<channel>/cache`, for gateways that start later.
final class ChannelCache: HubListener {
    private static let path = ["cache"]
    private static let sweepInterval: Seconds = 60

    /// Called on the subscriber's gateway for each subscriber that finds nothing.
    var onCacheMiss: ((ChannelName) -> Void)?

    private let context: PusherContext
    private var table = CacheTable()
    /// When each record that is still on its way was sent. One at a time, so a busy channel makes few.
    private var writes: [ChannelName: Seconds] = [:]
    private lazy var sweepTimer = Timer(context.loop) { [weak self] in self?.sweep() }

    init(_ context: PusherContext) {
        self.context = context
        sweepTimer.start(after: Self.sweepInterval)
    }

    var count: Int { table.count }

    /// The channel's last event, and the whole seconds for which it will still be kept.
    subscript(channel: ChannelName) -> (event: ChannelEvent, ttl: Int)? {
        let now = context.loop.now
        return table.entry(for: channel, at: now).map { ($0.event, Int(($0.expiry - now).rounded(.up))) }
    }

    /// `Broadcaster` calls this for what the HTTP API and MQTT publish, so a publisher need not.
    func store(_ event: ChannelEvent) {
        guard event.channel.isCached else { return }
        table.eventHeard(event, at: context.loop.now)
        evict()
        record(event.channel)
    }

    func hear(_ event: HubEvent) {
        switch event {
        case .record(let record) where record.path == Self.path:
            if let channel = ChannelName(record.address), channel.isCached { read(record, of: channel) }
        case .leadership(true):
            writes = [:]
            table.unrecorded.forEach(record)
        case .record, .leadership, .signal, .presence, .doorEvent, .tallyChanged:
            break
        }
    }

    private func read(_ stored: DoorRecord, of channel: ChannelName) {
        writes[channel] = nil
        guard !stored.payload.isEmpty else { return table.remove(channel) }
        let event: ChannelEvent
        do { event = try ChannelEvent(record: stored.payload, on: channel) } catch {
            return context.log.warning("pusher: ignored the cache of \(channel): \(error)")
        }
        let isCurrent = table.recordHeard(event, lifetime: stored.lifetime.map(Seconds.init), at: context.loop.now)
        if isCurrent { evict() } else { record(channel) }
    }

    private func record(_ channel: ChannelName) {
        let now = context.loop.now
        guard context.hub.isLeader, now >= writes[channel, default: -.infinity] + CacheTable.recordDelay,
            let (event, ttl) = self[channel]
        else { return }
        writes[channel] = now
        context.hub.store(
            DoorRecord(address: channel.address, path: Self.path, payload: event.record, lifetime: ttl), .queued)
    }

    private func evict() {
        let evicted = table.evict(over: (context.settings.cachedChannels, context.settings.cacheSize))
        guard !evicted.isEmpty else { return }
        context.log.warning(
            "pusher: dropped the \(evicted.count) oldest cached events (pusher.cached_channels, pusher.cache_size)")
        for channel in evicted where context.hub.isLeader {
            writes[channel] = nil
            context.hub.store(DoorRecord(address: channel.address, path: Self.path, payload: []), .queued)
        }
    }

    private func sweep() {
        table.removeExpired(at: context.loop.now)
        writes = [:]
        table.unrecorded.forEach(record)
        sweepTimer.start(after: Self.sweepInterval)
    }
}
