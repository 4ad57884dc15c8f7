import Doors
import Net
import Rooms
import Signals
import Telemetry
import Time

/// What every part of the door shares.
final class PusherContext {
    var settings: PusherSettings
    let hub: Hub
    let loop: EventLoop
    let log: Log
    let fanout: Fanout
    let welcomes: SlicedWork
    let refusedSockets: Counter
    let refusedFrames: Counter
    let refusedRequests: Counter
    /// Finds a socket of this gateway by its `socket_id`.
    var socket: (String) -> WebSocket? = { _ in nil }
    var signedIn: (UserID) -> Set<WebSocket> = { _ in [] }

    init(settings: PusherSettings, in door: DoorContext) {
        self.settings = settings
        hub = door.hub
        loop = door.loop
        log = door.log
        fanout = Fanout(loop)
        welcomes = SlicedWork(.welcomes, on: loop)
        let metrics = door.metrics
        let help = "What the Pusher door has turned down."
        refusedSockets = metrics.counter("pusher_refusals", help, ["of": "connect"])
        refusedFrames = metrics.counter("pusher_refusals", help, ["of": "frame"])
        refusedRequests = metrics.counter("pusher_refusals", help, ["of": "request"])
    }

    /// What must have loaded before a channel's cache is known.
    func cacheScopes(of channel: ChannelName) -> [Scope] {
        [.place(settings.channels.home(of: channel)), .address(channel.address)]
    }
}
