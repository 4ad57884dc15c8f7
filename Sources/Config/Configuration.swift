import Admin
import Bridge
import Net
import Pusher
import Signals
import SocketIO
import Telemetry
import Text
import Time
import VideoSDK

/// All of bridge.yml, as each part's own settings. A part whose settings are nil is off.
package struct Configuration: Equatable, Sendable {
    package var mqtt = BridgeSettings()
    package var listeners: [ListenerSettings] = []
    package var trustedProxies = TrustedProxies()
    package var net = NetLimits()
    package var admin: AdminSettings?
    package var pusher: PusherSettings?
    package var socketio: SocketIOSettings?
    package var videosdk: VideoSDKSettings?
    package var relays: [RoomName: RelaySettings] = [:]
    package var policies: [Door: RoomCatalog<SignalPolicy>] = [:]
    package var crowdRates = RoomCatalog<Int>()
    /// How long a gateway that got SIGTERM goes on serving, though not ready.
    package var drain: Seconds = 0
    package var log = Log.Settings()

    package init() {}

    /// Sections are read before those that depend on them, whatever their order in the file.
    init(_ file: Section) {
        _ = file.value("version", .scalar(.integer(1...1), "1, the only version there is") { $0 == "1" ? 1 : nil })
        file.section("mqtt") { mqtt.readConnection($0) }
        file.section("presence") { $0.set(&mqtt.wills, "wills", .integer(0...1_000_000)) }
        file.section("location") { mqtt.locationTTL = $0.value("ttl", .duration) }
        file.section("shutdown") { $0.set(&drain, "drain", .duration(0...3600)) }
        file.section("log") { log.read($0) }

        var addresses = ListenAddresses()
        listeners = addresses.readListeners(file)
        admin = file.section("admin") { addresses.readAdmin($0) }

        file.set(&trustedProxies, "trusted_proxies", ValueType.list(of: .addressRange).map(TrustedProxies.init))

        let limits = file.section("limits", Limits.init) ?? Limits()
        (net, mqtt.limits, mqtt.appLimits) = (limits.net, limits.bridge, limits.app)

        let rooms = file.section("rooms", RoomTable.init) ?? RoomTable()
        (policies, crowdRates) = (rooms.policies, rooms.crowdRates)
        let doors = DoorContext(listeners: listeners, limits: limits, rooms: rooms)
        pusher = file.section("pusher") { PusherSettings($0, doors) }
        socketio = file.section("socketio") { SocketIOSettings($0, doors) }
        videosdk = file.section("videosdk") { VideoSDKSettings($0, doors) }
        relays = rooms.relays.mapValues { [likes = videosdk?.likes] relay in
            var relay = relay
            (relay.likes, relay.limits) = (likes ?? relay.likes, limits.app)
            return relay
        }

        mqtt.formats = rooms.formats(limits: limits.app, videoSDKLikes: videosdk?.likes)
        mqtt.readRules(file)
    }
}
