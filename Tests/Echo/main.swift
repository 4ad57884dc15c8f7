// Serves one of our protocol layers with nothing above it but an echo, for that protocol's conformance suite.
import EngineIO
import Glibc
import Net
import Telemetry

let modes: [String: (Network) -> any HTTPHandler] = [
    "engineio": { EngineEcho(loop: $0.loop, timing: EngineTiming(pingInterval: 0.3, pingTimeout: 0.2)) },
    "patient-engineio": { EngineEcho(loop: $0.loop, timing: EngineTiming(pingInterval: 25, pingTimeout: 20)) },
    "json": { JSONEcho(loop: $0.loop) },
    "socketio": { SocketIOEcho.server(on: $0) },
    "websocket": { WebSocketEcho(loop: $0.loop) },
]

let log = Log()
let arguments = CommandLine.arguments
guard arguments.count == 3, let mode = modes[arguments[1]], let url = Endpoint("http://127.0.0.1:" + arguments[2])
else {
    log.error("usage: Echo \(modes.keys.sorted().joined(separator: "|")) PORT")
    exit(2)
}

// Autobahn's largest message is 16 MiB.
var limits = NetLimits()
(limits.messageSize, limits.sendQueue) = (16 << 20, 64 << 20)
// The Engine.IO and Socket.IO suites expect this `maxPayload`.
limits.bodySize = 1_000_000
let network = Network(loop: EventLoop(), limits: limits, log: log, metrics: Metrics())
do {
    let listener = try HTTPListener(ListenerSettings(url: url), network: network, handlers: [mode(network)])
    log.info("listening on \(url)")
    withExtendedLifetime(listener) { network.loop.run() }
} catch {
    log.error("\(error)")
    exit(1)
}
