import Containers
import Net

/// Gives each new subscriber of a cache channel its last event, or says that there is none.
final class CacheReplay {
    private let context: PusherContext
    private let onMiss: (ChannelName) -> Void
    /// Clients are back within moments of a restart, and a miss is only true once the broker's state is loaded.
    private var waiting = Groups<ChannelName, WebSocket>()
    private var isAwaitingReadiness = false

    init(_ context: PusherContext, onMiss: @escaping (ChannelName) -> Void) {
        (self.context, self.onMiss) = (context, onMiss)
    }

    func subscribed(_ socket: WebSocket, to channel: ChannelName) {
        guard channel.isCached else { return }
        if let event = cachedEvent(on: channel) {
            socket.send(text: ServerFrame.event(event).encoded)
        } else if context.hub.standing.isReady {
            socket.send(text: ServerFrame.cacheMiss(channel).encoded)
            onMiss(channel)
        } else {
            waiting.insert(socket, under: channel)
            if !isAwaitingReadiness { context.hub.onceReady(answerWaiting) }
            isAwaitingReadiness = true
        }
    }

    func unsubscribed(_ socket: WebSocket, from channel: ChannelName) { waiting.remove(socket, from: channel) }

    /// The channel's subscribers have been sent the event that is now cached, so none of them need wait any longer.
    func eventSent(on channel: ChannelName) {
        if isAwaitingReadiness { for socket in waiting[channel] { waiting.remove(socket, from: channel) } }
    }

    /// Not one that a reload has since put off the room's `receive` list.
    private func cachedEvent(on channel: ChannelName) -> ChannelEvent? {
        let channels = context.settings.channels
        return context.hub.visit(channels.home(of: channel), as: .pusher) { room in
            guard let event = room.state?.cachedEvent(on: channel)?.event else { return nil }
            return channels.signal(named: event.name, on: channel).map(room.receives) == false ? nil : event
        }
    }

    private func answerWaiting() {
        let answered = waiting
        (waiting, isAwaitingReadiness) = (Groups(), false)
        for channel in answered.keys { for socket in answered[channel] { subscribed(socket, to: channel) } }
    }
}
