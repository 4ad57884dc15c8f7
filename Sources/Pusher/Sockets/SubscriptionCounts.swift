import Net
import Signals
import Time

/// Tells a channel's subscribers how many they are on all gateways.
final class SubscriptionCounts: HubListener {
    private static let tick: Seconds = 0.25

    private let context: PusherContext
    private let channels: ChannelTable
    private var throttle = CountThrottle()
    private lazy var timer = Timer(context.loop) { [weak self] in self?.sendOverdue() }

    init(_ context: PusherContext, channels: ChannelTable) { (self.context, self.channels) = (context, channels) }

    func hear(_ event: HubEvent) {
        guard context.settings.subscriptionCounts, case .tallyChanged(let address, _, let count) = event,
            let name = ChannelName(address), name.kind == .public || name.kind == .private, channels[name] != nil
        else { return }
        if throttle.changed(name, to: count, at: context.loop.now) { send(count, on: name) }
        keepTicking()
    }

    private func sendOverdue() {
        for name in throttle.timePassed(to: context.loop.now) { send(context.hub.tally(at: name.address), on: name) }
        keepTicking()
    }

    private func keepTicking() {
        if !throttle.isIdle && !timer.isRunning { timer.start(after: Self.tick) }
    }

    private func send(_ count: Int, on name: ChannelName) {
        channels[name]?.audience.broadcast(text: ServerFrame.subscriptionCount(name, count).encoded)
    }
}
