import Net
import Signals
import Telemetry

/// What every part of the door shares.
final class PusherContext {
    var settings: PusherSettings
    let hub: any Hub
    let loop: EventLoop
    let log: Log
    let fanout: Fanout
    let refusedSockets: Counter
    let refusedFrames: Counter
    let refusedRequests: Counter

    init(settings: PusherSettings, hub: any Hub, loop: EventLoop, log: Log, metrics: Metrics) {
        (self.settings, self.hub, self.loop, self.log) = (settings, hub, loop, log)
        fanout = Fanout(loop)
        let help = "What the Pusher door has turned down."
        refusedSockets = metrics.counter("pusher_refusals", help, ["of": "connect"])
        refusedFrames = metrics.counter("pusher_refusals", help, ["of": "frame"])
        refusedRequests = metrics.counter("pusher_refusals", help, ["of": "request"])
    }
}
