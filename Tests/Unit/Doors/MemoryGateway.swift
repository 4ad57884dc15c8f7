import Config
import Doors
import Formats
import Gateway
import Posts
import Rooms
import Signals
import Telemetry
import Text
import Time

@testable import Net

/// The real hub and doors of a bridge.yml, with no socket or broker.
final class MemoryGateway {
    let scheduler = ManualScheduler()
    let backend: MemoryBackend
    let hub: Hub
    private(set) var file: ConfigFile<Configuration>
    private let doors: [any Door]
    private let network: Network

    init(_ yaml: String, standing: Standing = .leading) throws {
        file = try ConfigFile(Bytes(yaml), path: "bridge.yml", environment: [:])
        backend = MemoryBackend(scheduler: scheduler)
        hub = Hub(backend: backend, rules: file.settings.roomRules, scheduler: scheduler)
        let posts = PostOffice(hub: hub, log: Log { _ in }, metrics: Metrics())
        let context = DoorContext(hub: hub, posts: posts, loop: EventLoop(), log: Log { _ in }, metrics: Metrics())
        doors = file.settings.doors.all.compactMap { $0.module.open(in: context) }
        network = Network(loop: context.loop, limits: NetLimits(), log: context.log, metrics: context.metrics)
        become(standing)
    }

    func settle() { while network.loop.finishTurn() || scheduler.finishTurn() {} }

    func become(_ standing: Standing) {
        if standing.isReady, !hub.isLoaded(.everything) { backend.announce(.loaded(.everything)) }
        backend.announce(.standing(standing))
        settle()
    }

    func advance(by time: Seconds) {
        for _ in 0..<Int(time * 4) {
            scheduler.elapsed += 0.25
            hub.tick()
            settle()
        }
    }

    func reload(_ yaml: String) throws {
        file = try ConfigFile(Bytes(yaml), path: "bridge.yml", environment: [:], replacing: file)
        for door in doors { door.applyOwn(among: file.settings.doors) }
        hub.apply(file.settings.roomRules)
        settle()
    }

    /// As `mosquitto_pub` would on the signal's topic.
    func device(_ user: String, _ kind: Signal.Kind, _ payload: String = "", in room: String = "lobby") throws {
        let signal = try SignalPayload.read(Bytes(payload), as: kind, user: UserID(user), limits: AppLimits())
        backend.announce(signal, in: RoomName(room)!)
        settle()
    }

    func connect() -> MemoryConnection { MemoryConnection(to: doors, on: network, settle: settle) }

    func openWebSocket(_ target: String) -> MemoryConnection {
        let connection = connect()
        let headers = [
            "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: a2V5",
        ]
        connection.request("GET " + target, headers: headers)
        return connection
    }
}
