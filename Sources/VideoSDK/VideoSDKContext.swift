import Net
import Signals
import Telemetry

/// What every part of the door shares.
final class VideoSDKContext {
    /// The only copy, so that replacing it reaches every part.
    var settings: VideoSDKSettings
    let hub: any Hub
    let loop: EventLoop
    let log: Log
    let fanout: Fanout
    let refusedEntries: Counter
    let refusedRequests: Counter
    let evictions: Counter

    init(settings: VideoSDKSettings, hub: any Hub, loop: EventLoop, log: Log, metrics: Metrics) {
        (self.settings, self.hub, self.loop, self.log) = (settings, hub, loop, log)
        fanout = Fanout(loop)
        let help = "What the VideoSDK door has turned down."
        refusedEntries = metrics.counter("videosdk_refusals", help, ["of": "connect"])
        refusedRequests = metrics.counter("videosdk_refusals", help, ["of": "request"])
        evictions = metrics.counter("videosdk_history_evictions", "Persisted messages dropped at a limit.")
    }
}
