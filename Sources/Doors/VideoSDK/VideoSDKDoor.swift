import Doors
import Net
import Rooms

/// A server for VideoSDK's PubSub and roster, which carries no media, and the relays to hosted rooms.
final class VideoSDKDoor: Door {
    /// Nil while only the relays are on.
    private let entrance: Entrance?
    private let relays: LeaderTasks<Relay.Rule>

    init(_ module: VideoSDKModule, in door: DoorContext) {
        let relayContext = RelayContext(door)
        relays = door.hub.whileLeading(Self.relayRules(of: module)) { Relay($0, context: relayContext) }
        door.metrics.gauge("relays_connected", "VideoSDK relays with an open socket.") { [relays] in
            relays.tasks.count { ($0 as? Relay)?.isConnected == true }
        }

        entrance = module.isOn ? Entrance(VideoSDKContext(settings: module.settings, in: door)) : nil
        guard let entrance, let history = door.hub.recordIndex(of: History.folder, at: .videosdk) else { return }
        let evictions = door.metrics.counter("videosdk_history_evictions", "Persisted messages dropped at a limit.")
        history.onEviction = { evictions.add() }
        door.metrics.gauge("videosdk_sockets", "Open VideoSDK sockets.") { entrance.socketCount }
        door.metrics.gauge("videosdk_history_bytes", "What counts against videosdk.history.size.") { history.bytes }
    }

    func handle(_ exchange: HTTPExchange) -> Bool { entrance?.handle(exchange) ?? false }

    func apply(_ module: VideoSDKModule) {
        entrance?.apply(module.settings)
        relays.rules = Self.relayRules(of: module)
    }

    var dismissals: [() -> Void] { entrance?.dismissals ?? [] }

    func shutDown() {
        entrance?.shutDown()
        relays.rules = []
    }

    private static func relayRules(of module: VideoSDKModule) -> [Relay.Rule] {
        module.relays.map { Relay.Rule(room: $0, settings: $1) }
    }
}
