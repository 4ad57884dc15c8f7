import EngineIO
import Net
import Telemetry

/// Sends every Engine.IO message back as it came, at the path that the official suites expect.
final class EngineEcho: HTTPHandler, EngineApplication {
    private final class Listener: EngineListener {
        private let socket: EngineSocket

        init(_ socket: EngineSocket) { self.socket = socket }

        func received(_ message: EngineMessage) { socket.send(message) }
        func ended() {}
    }

    private let server: EngineServer

    init(loop: EventLoop, timing: EngineTiming) {
        server = EngineServer(path: "/engine.io", timing: timing, loop: loop, log: Log(), metrics: Metrics())
        server.application = self
    }

    func handle(_ exchange: HTTPExchange) -> Bool { server.handle(exchange) }

    func opened(_ socket: EngineSocket, by exchange: HTTPExchange) -> any EngineListener { Listener(socket) }
}
