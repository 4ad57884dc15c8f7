import Signals

/// The parts of the door that a room's `receive` list does not narrow, since only the app's backend decides who
/// hears them: its webhooks, and the channels for one user's position.
final class Backstage: HubListener {
    private let context: PusherContext
    private let channels: ChannelTable
    private let webhooks: Webhooks?

    init(_ context: PusherContext, channels: ChannelTable, webhooks: Webhooks?) {
        (self.context, self.channels, self.webhooks) = (context, channels, webhooks)
    }

    func hear(_ event: HubEvent) {
        webhooks?.hear(event)
        guard case .signal(let signal, let room, _) = event, signal.kind == .location,
            let channel = context.settings.rooms.positionChannel(of: signal.user, in: room).flatMap({ channels[$0] }),
            let frame = channel.frame(for: signal)
        else { return }
        channel.audience.withdraw(context.hub.withdrawnKey(by: signal, in: room))
        channel.audience.broadcast(text: frame, replacing: context.hub.replacementKey(for: signal, in: room))
    }
}
