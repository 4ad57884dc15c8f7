import Formats
import Rooms
import Signals
import Time

/// Tells the app's backends of client events and cache misses.
final class WebhookTask: LeaderTask, RoomObserver {
    private let webhooks: Webhooks
    private var misses = RecentMisses()

    init(_ webhooks: Webhooks) { self.webhooks = webhooks }

    private var app: PusherSettings { webhooks.context.settings }
    private var now: Seconds { webhooks.context.loop.now }

    func tick() { misses.forget(at: now) }

    func hear(_ event: RoomEvent, in place: Place) {
        if let sent = event.clientEvent(names: app.channels.names(in: place.room)) {
            WebhookEvent(
                clientEvent: sent.name, on: sent.channel, data: sent.data, socket: sent.except, user: sent.user
            )
            .map(webhooks.send)
            return
        }
        switch event {
        case .record(let record): miss(in: record).map(webhooks.send)
        case .doorEvent(let event): clientEvent(in: event).map(webhooks.send)
        case .like(let signal, let socket), .reaction(let signal, let socket), .moved(let signal, let socket):
            clientEvent(in: signal, from: socket, in: place).map(webhooks.send)
        case .joined, .left, .subscribers, .positionEnded, .stats, .zone, .seen, .announcement, .task: break
        }
    }

    private func miss(in record: DoorRecord) -> WebhookEvent? {
        guard record.path == [Webhooks.missFolder], !record.payload.isEmpty,
            let channel = Webhooks.channel(at: record.address), misses.isNews(channel, at: now)
        else { return nil }
        return WebhookEvent(.cacheMiss, channel)
    }

    private func clientEvent(in event: DoorEvent) -> WebhookEvent? {
        guard event.isByGateway, event.except != nil, Webhooks.channel(at: event.address) != nil,
            let event = try? ChannelEvent(event, limits: app.limits)
        else { return nil }
        return WebhookEvent(
            clientEvent: event.name, on: event.channel, data: event.data, socket: event.except, user: event.user)
    }

    private func clientEvent(in signal: Signal, from socket: String?, in place: Place) -> WebhookEvent? {
        guard signal.door == .pusher, socket != nil,
            let event = PusherFormat.event(for: signal, names: app.channels.names(in: place.room)),
            let channel = app.channels.presenceChannel(of: place)
        else { return nil }
        return WebhookEvent(clientEvent: event.name, on: channel, data: event.data, socket: socket, user: event.userID)
    }
}
