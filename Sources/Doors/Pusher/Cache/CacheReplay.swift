import Containers
import Net
import Rooms
import Text
import Time

/// Gives each new subscriber of a cache channel its last event, or says that there is none.
final class CacheReplay {
    /// The first answer on a channel that had to be loaded.
    private struct FirstAnswer {
        var event: ChannelEvent?
        /// Until the channel has loaded, there has been none.
        var mayBeStaleUntil = -Seconds.infinity
    }

    /// The leader retains an event a moment after it has heard it.
    private static let leadersLag: Seconds = 3

    private let context: PusherContext
    private let onMiss: (ChannelName) -> Void
    /// Clients are back within moments of a restart, and a miss is only true once the broker's state is loaded.
    private var waiting = Groups<ChannelName, WebSocket>()
    private var isAwaitingReadiness = false
    private var firstAnswers: [ChannelName: FirstAnswer] = [:]

    init(_ context: PusherContext, onMiss: @escaping (ChannelName) -> Void) {
        self.context = context
        self.onMiss = onMiss
    }

    func loading(_ channel: ChannelName) { if channel.isCached { firstAnswers[channel] = FirstAnswer() } }

    func closed(_ channel: ChannelName) { firstAnswers[channel] = nil }

    func subscribed(_ socket: WebSocket, to channel: ChannelName) {
        guard channel.isCached else { return }
        let hub = context.hub
        let event = cachedEvent(on: channel)
        if let event {
            socket.send(text: ServerFrame.event(event).encoded)
        } else if hub.standing.isReady, context.cacheScopes(of: channel).allSatisfy(hub.isLoaded) {
            socket.send(text: ServerFrame.cacheMiss(channel).encoded)
            onMiss(channel)
        } else {
            return wait(socket, on: channel)
        }
        guard firstAnswers[channel]?.mayBeStaleUntil == -.infinity else { return }
        firstAnswers[channel] = FirstAnswer(event: event, mayBeStaleUntil: context.loop.now + Self.leadersLag)
    }

    func unsubscribed(_ socket: WebSocket, from channel: ChannelName) { waiting.remove(socket, from: channel) }

    /// The channel's subscribers have been sent the event that is now cached, so none of them need wait any longer.
    func eventSent(on channel: ChannelName) {
        guard channel.isCached else { return }
        for socket in waiting[channel] { waiting.remove(socket, from: channel) }
        if firstAnswers[channel]?.mayBeStaleUntil != -.infinity { firstAnswers[channel] = nil }
    }

    /// The frame of an event that came just before this gateway subscribed, and whose record came only after the load.
    func lateEvent(on channel: ChannelName) -> Bytes? {
        guard let answer = firstAnswers[channel], context.loop.now < answer.mayBeStaleUntil,
            let event = cachedEvent(on: channel), event != answer.event
        else { return nil }
        firstAnswers[channel]?.event = event
        return ServerFrame.event(event).encoded
    }

    /// Not one that a reload has since put off the room's `receive` list.
    private func cachedEvent(on channel: ChannelName) -> ChannelEvent? {
        let channels = context.settings.channels
        return context.hub.visit(channels.home(of: channel), as: .pusher) { room in
            guard let event = room.state?.cachedEvent(on: channel)?.event else { return nil }
            return channels.signal(named: event.name, on: channel).map(room.receives) == false ? nil : event
        }
    }

    private func wait(_ socket: WebSocket, on channel: ChannelName) {
        waiting.insert(socket, under: channel)
        if context.hub.standing.isReady {
            context.hub.whenLoaded(
                context.cacheScopes(of: channel), while: { self.waiting[channel].contains(socket) },
                do: { self.answer(socket, on: channel) })
        } else if !isAwaitingReadiness {
            isAwaitingReadiness = true
            context.hub.onceReady { [self] in
                isAwaitingReadiness = false
                for channel in waiting.keys { for socket in waiting[channel] { answer(socket, on: channel) } }
            }
        }
    }

    private func answer(_ socket: WebSocket, on channel: ChannelName) {
        waiting.remove(socket, from: channel)
        subscribed(socket, to: channel)
    }
}
