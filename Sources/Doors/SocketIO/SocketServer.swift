import Doors
import EngineIO
import Net
import Telemetry

/// Socket.IO on Engine.IO: namespaces, events and acknowledgements, for an application that gives them meaning.
package final class SocketServer: HTTPHandler, EngineApplication {
    let application: any SocketApplication
    private(set) var settings: SocketIOSettings
    let loop: EventLoop
    private let engine: EngineServer

    package init(
        application: any SocketApplication, settings: SocketIOSettings, loop: EventLoop,
        log: Log, metrics: Metrics
    ) {
        self.application = application
        self.settings = settings
        self.loop = loop
        let timing = EngineTiming(pingInterval: settings.pingInterval, pingTimeout: settings.pingTimeout)
        engine = EngineServer(
            path: "/socket.io", timing: timing, origins: settings.origins, loop: loop, log: log, metrics: metrics)
        engine.application = self
    }

    package func handle(_ exchange: HTTPExchange) -> Bool { engine.handle(exchange) }

    package func opened(_ socket: EngineSocket, by exchange: HTTPExchange) -> any EngineListener {
        SocketClient(engine: socket, queryToken: exchange.request.query["token"], from: Caller(exchange), server: self)
    }

    /// A client that has lost its place is made to reconnect, and is then told why it may not.
    func apply(_ settings: SocketIOSettings) {
        self.settings = settings
        engine.origins = settings.origins
        engine.endSessions { ($0 as? SocketClient)?.hasLostItsPlace == true }
    }

    var dismissals: [() -> Void] { engine.dismissals }

    package func shutDown() { engine.shutDown() }
}
