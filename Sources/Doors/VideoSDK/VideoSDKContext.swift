import Crypto
import Doors
import Net
import Rooms
import Telemetry
import Time

/// What every part of the door shares.
final class VideoSDKContext {
    /// The only copy, so that replacing it reaches every part.
    var settings: VideoSDKSettings
    let hub: Hub
    let loop: EventLoop
    let log: Log
    let fanout: Fanout
    let welcomes: SlicedWork
    let refusedEntries: Counter
    let refusedRequests: Counter

    private let idPrefix = randomBytes(9).base64URL
    /// Starts high so that all ids have one length, and sort as they were made.
    private var serial = 1 << 42

    init(settings: VideoSDKSettings, in door: DoorContext) {
        self.settings = settings
        hub = door.hub
        loop = door.loop
        log = door.log
        fanout = Fanout(loop)
        welcomes = SlicedWork(.welcomes, on: loop)
        let help = "What the VideoSDK door has turned down."
        refusedEntries = door.metrics.counter("videosdk_refusals", help, ["of": "connect"])
        refusedRequests = door.metrics.counter("videosdk_refusals", help, ["of": "request"])
    }

    /// With an id and a time, if it lacks them.
    func stamped(_ post: Post) -> Post {
        var post = post
        serial += 1
        post.message.id = post.message.id ?? idPrefix + String(serial, radix: 36)
        post.message.timestamp = post.message.timestamp ?? Clock.wall
        return post
    }
}
