import Net
import Time

/// Gives each new subscriber of a cache channel its last event, or says that there is none.
final class CacheReplay {
    private static let retryInterval: Seconds = 0.1

    private let context: PusherContext
    private let cache: ChannelCache
    /// Clients are back within moments of a restart, and a miss is only true once the broker's state is loaded.
    private var waiting: [ChannelName: [ObjectIdentifier: WebSocket]] = [:]
    private lazy var timer = Timer(context.loop) { [weak self] in self?.retry() }

    init(_ context: PusherContext, cache: ChannelCache) { (self.context, self.cache) = (context, cache) }

    func subscribed(_ socket: WebSocket, to channel: ChannelName) {
        guard channel.isCached else { return }
        if let cached = cache[channel] {
            socket.send(text: ServerFrame.event(cached.event).encoded)
        } else if context.hub.isReady {
            socket.send(text: ServerFrame.cacheMiss(channel).encoded)
            cache.onCacheMiss?(channel)
        } else {
            waiting[channel, default: [:]][ObjectIdentifier(socket)] = socket
            if !timer.isRunning { timer.start(after: Self.retryInterval) }
        }
    }

    func unsubscribed(_ socket: WebSocket, from channel: ChannelName) {
        waiting[channel]?[ObjectIdentifier(socket)] = nil
        if waiting[channel]?.isEmpty == true { waiting[channel] = nil }
    }

    /// For an event that the channel's subscribers are being sent, so none of them need wait any longer.
    func keep(_ event: ChannelEvent) {
        guard event.channel.isCached else { return }
        waiting[event.channel] = nil
        var event = event
        (event.user, event.except) = (nil, nil)
        cache.store(event)
    }

    private func retry() {
        guard !waiting.isEmpty else { return }
        guard context.hub.isReady else { return timer.start(after: Self.retryInterval) }
        for (channel, sockets) in waiting {
            for socket in sockets.values { subscribed(socket, to: channel) }
        }
        waiting = [:]
    }
}
