import Net
import Rooms
import Signals
import Telemetry
import Text
import Time

/// What every gateway keeps for the app's backends: the receivers, and the changes that are still to be told. The
/// leader's `WebhookTask` tells them.
final class Webhooks: RoomObserver {
    /// The record by which any gateway tells the leader of a cache miss.
    static var missRecordKind: DoorRecordKind { DoorRecordKind(missFolder) { _ in nil } }
    static let missFolder = "miss"
    private static let tick: Seconds = 0.25

    let context: PusherContext
    private let receivers: [WebhookReceiver]
    private var schedule = WebhookSchedule()
    private var missesHere = RecentMisses()
    private lazy var ticker = Timer(context.loop) { [unowned self] in tick() }

    /// Nil when there is no receiver.
    init?(_ context: PusherContext, metrics: Metrics) {
        guard !context.settings.webhooks.isEmpty else { return nil }
        self.context = context
        receivers = context.settings.webhooks.enumerated().map {
            WebhookReceiver($1, number: $0 + 1, context: context, metrics: metrics)
        }
        context.hub.observeAll(self)
        context.hub.whileLeading { WebhookTask(self) }
        ticker.start(after: Self.tick)
    }

    private var now: Seconds { context.loop.now }

    /// Nil for a user's own channel too, which is the protocol's business.
    static func channel(at address: DoorAddress) -> ChannelName? {
        ChannelName(address).flatMap { $0.kind == .user ? nil : $0 }
    }

    /// A socket of this gateway has found a channel's cache empty.
    func cacheMissed(on channel: ChannelName) {
        guard isWanted(.cacheMiss, on: channel), missesHere.isNews(channel, at: now) else { return }
        // It expires while it is still remembered, so a replay is never taken for another miss.
        let record = DoorRecord(address: channel.address, path: [Self.missFolder], payload: Bytes("{}"), lifetime: 2)
        context.hub.visit(context.settings.channels.home(of: channel), as: .pusher) { try? $0.store(record, .queued) }
    }

    /// What a first load finds is no change, nor is what goes when it is heard no longer.
    func hear(_ event: RoomEvent, in place: Place) {
        switch event {
        case .subscribers(let address, let old, let new):
            guard context.hub.isLoaded(.address(address)), let channel = Self.channel(at: address) else { return }
            let grace = place.room.map { context.hub.rules.audience(of: $0).grace } ?? 0
            schedule.changed(.occupancy(channel), from: min(old, 1), to: min(new, 1), grace: grace, at: now)
            if channel.kind != .presence, isWanted(.subscriptionCount, on: channel) {
                schedule.changed(.count(channel), from: old, to: new, at: now)
            }
        case .joined(let member), .left(let member):
            guard context.hub.isLoaded(.place(place)),
                let channel = context.settings.channels.presenceChannel(of: place)
            else { return }
            let value = member.body == .presence(online: true) ? 1 : 0
            schedule.changed(.member(channel, member.user), from: 1 - value, to: value, at: now)
        case .like, .reaction, .moved, .positionEnded, .doorEvent, .record, .stats, .zone, .seen: return
        }
        forgetWhatTheLeaderTells()
    }

    func sendDue() { schedule.takeDue(at: now).forEach(send) }

    /// No two gateways' clocks agree on what is due, so at a handover the old leader tells all and the new forgets all.
    func takeAll() -> [WebhookEvent] { schedule.takeDue(at: .infinity) }

    var hasUnsent: Bool { receivers.contains(where: \.hasUnsent) }

    func send(_ event: WebhookEvent) { for receiver in receivers { receiver.send(event) } }

    func hurry() { for receiver in receivers { receiver.hurry() } }

    func shutDown() { for receiver in receivers { receiver.shutDown() } }

    /// While nobody is known to lead, as without the broker, changes wait for whoever does next.
    private func forgetWhatTheLeaderTells() { if context.hub.standing == .following { _ = schedule.takeDue(at: now) } }

    private func isWanted(_ kind: WebhookKind, on channel: ChannelName) -> Bool {
        receivers.contains { $0.settings.wants(kind, on: channel) }
    }

    private func tick() {
        ticker.start(after: Self.tick)
        missesHere.forget(at: now)
        forgetWhatTheLeaderTells()
    }
}
