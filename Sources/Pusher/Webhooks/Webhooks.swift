import Formats
import Net
import Signals
import Telemetry
import Text
import Time

/// From the hub to the app's backends. Every gateway hears the same, and the leader tells it.
final class Webhooks: HubListener {
    private static let tick: Seconds = 0.25
    /// The record by which any gateway tells the leader of a cache miss.
    private static let missPath = ["miss"]

    private let context: PusherContext
    private let receivers: [WebhookReceiver]
    private var schedule = WebhookSchedule()
    private var missesHere = RecentMisses()
    private var missesHeard = RecentMisses()
    private lazy var ticker = Timer(context.loop) { [unowned self] in tick() }

    /// Nil when there is no receiver.
    init?(_ context: PusherContext, metrics: Metrics) {
        guard !context.settings.webhooks.isEmpty else { return nil }
        self.context = context
        receivers = context.settings.webhooks.enumerated().map {
            WebhookReceiver($1, number: $0 + 1, context: context, metrics: metrics)
        }
        ticker.start(after: Self.tick)
    }

    private var now: Seconds { context.loop.now }

    /// A socket of this gateway has found a channel's cache empty.
    func cacheMissed(on channel: ChannelName) {
        guard isWanted(.cacheMiss, on: channel), missesHere.isNews(channel, at: now) else { return }
        // It expires while it is still remembered, so a replay is never taken for another miss.
        let record = DoorRecord(address: channel.address, path: Self.missPath, payload: Bytes("{}"), lifetime: 2)
        context.hub.store(record, .queued)
    }

    func hear(_ event: HubEvent) {
        switch event {
        case .tallyChanged(let address, let old, let new):
            guard let channel = Self.channel(at: address) else { return }
            note(.occupancy(channel), from: min(old, 1), to: min(new, 1))
            guard channel.kind != .presence, isWanted(.subscriptionCount, on: channel) else { return }
            note(.count(channel), from: old, to: new)
        case .presence(let member, let place):
            guard let channel = context.settings.channels.presenceChannel(of: place), channel.kind == .presence
            else { return }
            let value = member.body == .presence(online: true) ? 1 : 0
            note(.member(channel, member.user), from: 1 - value, to: value)
        case .record(let record):
            guard record.path == Self.missPath, !record.payload.isEmpty, let channel = Self.channel(at: record.address),
                missesHeard.isNews(channel, at: now), schedule.isLeading
            else { return }
            send([WebhookEvent(.cacheMiss, channel)])
        case .doorEvent, .signal:
            if schedule.isLeading, let clientEvent = clientEvent(in: event) { send([clientEvent]) }
        case .leadership(let isLeader):
            send(schedule.leadershipChanged(to: isLeader, isReady: context.hub.isReady, at: now))
        }
    }

    func shutDown() { for receiver in receivers { receiver.shutDown() } }

    private func clientEvent(in event: HubEvent) -> WebhookEvent? {
        if case .doorEvent(let event) = event, event.except != nil, Self.channel(at: event.address) != nil,
            let event = try? ChannelEvent(event, limits: context.settings.limits)
        {
            return WebhookEvent(
                clientEvent: event.name, on: event.channel, data: event.data, socket: event.except, user: event.user)
        }
        guard case .signal(let signal, let room, let socket?) = event, signal.via == Door.pusher.rawValue,
            let event = PusherFormat.event(for: signal),
            let channel = context.settings.channels.channel(event.channel, of: room)
        else { return nil }
        return WebhookEvent(clientEvent: event.name, on: channel, data: event.data, socket: socket, user: event.userID)
    }

    /// Nil for a user's own channel too, which is the protocol's business.
    private static func channel(at address: DoorAddress) -> ChannelName? {
        ChannelName(address).flatMap { $0.kind == .user ? nil : $0 }
    }

    private func isWanted(_ kind: WebhookKind, on channel: ChannelName) -> Bool {
        receivers.contains { $0.settings.wants(kind, on: channel) }
    }

    private func note(_ subject: WebhookSchedule.Subject, from old: Int, to new: Int) {
        send(schedule.changed(subject, from: old, to: new, at: now))
    }

    private func send(_ events: [WebhookEvent]) {
        for event in events { for receiver in receivers { receiver.send(event) } }
    }

    private func tick() {
        ticker.start(after: Self.tick)
        missesHere.forget(at: now)
        missesHeard.forget(at: now)
        send(schedule.timePassed(to: now, isReady: context.hub.isReady))
    }
}
