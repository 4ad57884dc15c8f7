import Formats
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
        switch event {
        case .signal(let signal, let room, _) where signal.kind == .location: tellFollowers(of: signal, in: room)
        case .presence(let member, .room(let room)) where member.body == .presence(online: false):
            tellFollowers(of: Signal(.location(nil), user: member.user), in: room)
        case .signal, .presence, .doorEvent, .record, .tallyChanged, .leadership: break
        }
    }

    private func tellFollowers(of signal: Signal, in room: RoomName) {
        guard let name = context.settings.channels.positionChannel(of: signal.user, in: room),
            let channel = channels[name]
        else { return }
        let frame = PusherFormat.eventForFollowers(of: signal).frame(on: name.text)
        channel.audience.withdraw(context.hub.withdrawnKey(by: signal, in: room))
        channel.audience.broadcast(text: frame, replacing: context.hub.replacementKey(for: signal, in: room))
    }
}
