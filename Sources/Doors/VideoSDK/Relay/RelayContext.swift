import Doors
import Net
import Rooms
import Telemetry

/// What all of a gateway's relays share.
struct RelayContext {
    unowned let hub: Hub
    let log: Log
    /// Their own, so that they neither count as clients nor are bound by the clients' limits.
    let network: Network
    let failures: Counter
    let shed: Counter
    let refused: Counter

    init(_ door: DoorContext) {
        hub = door.hub
        log = door.log
        let loop = door.loop
        let metrics = door.metrics
        network = Network(loop: loop, limits: NetLimits(), log: log, metrics: Metrics())
        failures = metrics.counter("relay_failures", "Failed attempts and lost sockets of VideoSDK relays.")
        shed = metrics.counter("relay_shed", "Signals not sent to a hosted room, for being over the relay's rate.")
        refused = metrics.counter("relay_refused", "Frames from a hosted room that were malformed or over a limit.")
    }
}
