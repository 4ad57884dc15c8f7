import Net
import Time

/// Tells a channel's subscribers how many they are on all gateways.
final class SubscriptionCounts {
    private static let tick: Seconds = 0.25

    private let context: PusherContext
    private unowned let channels: ChannelTable
    private var throttle = CountThrottle()
    private lazy var timer = Timer(context.loop) { [weak self] in self?.sendOverdue() }

    init(_ context: PusherContext, channels: ChannelTable) {
        self.context = context
        self.channels = channels
    }

    func changed(on name: ChannelName, to count: Int) {
        guard context.settings.subscriptionCounts, name.kind == .public || name.kind == .private else { return }
        if throttle.changed(name, to: count, at: context.loop.now) { send(count, on: name) }
        keepTicking()
    }

    private func sendOverdue() {
        for name in throttle.timePassed(to: context.loop.now) {
            send(context.hub.subscriberCount(at: name.address), on: name)
        }
        keepTicking()
    }

    private func keepTicking() {
        if !throttle.isIdle && !timer.isRunning { timer.start(after: Self.tick) }
    }

    private func send(_ count: Int, on name: ChannelName) {
        channels[name]?.broadcast(ServerFrame.subscriptionCount(name, count).encoded)
    }
}
