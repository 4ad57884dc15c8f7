import Admin
import BrokerConnections
import Config
import Doors
import Glibc
import HTTPDoor
import Net
import Pusher
import Recorder
import Rooms
import SocketIO
import Tasks
import Telemetry
import Text
import Time
import VideoSDK
import Zones

/// All of bridge.yml, as each part's own settings.
package struct Configuration {
    /// A new door is one line here. They are offered each request in this order.
    package static let doorModules: [any DoorModule.Type] = [
        PusherModule.self,
        SocketIOModule.self,
        VideoSDKModule.self,
        WebModule.self,
    ]

    package var mqtt: BridgeSettings
    package let listeners: [ListenerSettings]
    package private(set) var trustedProxies = TrustedProxies()
    package var net: NetLimits
    package let admin: AdminSettings?
    package let doors: DoorSettings
    package let fleets: FleetSettings
    package let zones: ZoneSettings

    package let recorder: RecorderSettings?
    /// How long a gateway that got SIGTERM goes on serving, though not ready.
    package private(set) var drain: Seconds = 0
    package private(set) var log = Log.Settings()

    /// Sections are read before those that depend on them, whatever their order in the file.
    init(_ file: Section) {
        _ = file.live.value("version", .scalar(.integer(1...1), "1, the only version there is") { $0 == "1" ? 1 : nil })
        mqtt = BridgeSettings(file)
        drain = file.live.section("shutdown") { $0.live.value("drain", .duration(0...3600)) } ?? drain
        log = file.live.section("log", Log.Settings.init) ?? log

        var addresses = ListenAddresses()
        listeners = addresses.readListeners(file)
        admin = AdminSettings.read(from: file, addresses: &addresses)
        file.live.set(&trustedProxies, "trusted_proxies", ValueType.list(of: .addressRange).map(TrustedProxies.init))

        let limits = Limits(file, doorKeys: Self.doorModules.flatMap { $0.limitKeys })
        net = limits.net
        mqtt.presence.limits = limits.presence
        mqtt.presence.appLimits = limits.app
        mqtt.outboxLimit = limits.outbox

        var zones = ZoneSettings()
        doors = DoorSettings(
            file, modules: Self.doorModules, listeners: listeners, limits: limits.app, ownLimits: limits.ofDoors
        ) { zones.read($0, of: $1) }
        self.zones = zones
        recorder = RecorderSettings.read(from: file, isWanted: doors.roomRules.hasTracks, addresses: &addresses)

        mqtt.presence.identity.appID = doors.all.filter { $0.module.isOn }.compactMap { $0.module.appID }.first
        let brokers = BrokerNames(
            own: mqtt.broker.nodes.map(\.description),
            others: mqtt.otherBrokers.map { ($0.name, $0.broker.nodes.map(\.description)) })
        fleets = FleetSettings(
            file, presence: mqtt.presence, brokers: brokers, formats: doors.formatContexts(), zoneNames: zones.names)
    }

    package var roomRules: RoomRules {
        var rules = doors.roomRules
        rules.limits = mqtt.presence.limits
        rules.appLimits = mqtt.presence.appLimits
        rules.zones = zones
        rules.hasRecorder = recorder != nil
        return rules
    }

    /// Tracks that a room has stopped keeping must still expire, and be erased.
    package var needsRecorder: Bool { recorder.map { roomRules.hasTracks || access($0.path, F_OK) == 0 } ?? false }

    package static var knownKeys: [KnownKey] { ConfigFile.knownKeys(of: Configuration.init) }

    /// Loads every certificate, key and CA file as serving would.
    package func checkCertificates() throws(NetProblem) {
        for identity in (listeners.map(\.identity) + [admin?.listener.identity]).compactMap(\.self) {
            _ = try TLSContext(serving: identity)
        }
        for broker in [mqtt.broker] + mqtt.otherBrokers.map(\.broker) { _ = try broker.tlsContexts() }
        for door in doors.all { try door.module.checkCertificates() }
        try fleets.checkCertificates()
    }
}

extension ConfigFile<Configuration> {
    package init(_ yaml: Bytes, path: String, environment: [String: String], replacing running: Self? = nil)
        throws(ConfigProblems)
    {
        try self.init(yaml, path: path, environment: environment, replacing: running, read: Configuration.init)
    }

    package init(path: String, environment: [String: String], replacing running: Self? = nil) throws(ConfigProblems) {
        try self.init(Self.contents(at: path), path: path, environment: environment, replacing: running)
    }
}

extension Log.Settings {
    fileprivate init(_ section: Section) {
        self.init()
        section.live.set(&level, "level", .choice)
        section.live.set(&format, "format", .choice)
    }
}
