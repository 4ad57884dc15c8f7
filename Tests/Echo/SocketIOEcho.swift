import JSON
import Net
import Signals
import SocketIO
import Telemetry

/// The server that the Socket.IO protocol's test suite describes.
final class SocketIOEcho: SocketApplication {
    static func server(on network: Network) -> SocketServer {
        let settings = SocketIOSettings(pingInterval: 0.3, pingTimeout: 0.2, connectTimeout: 1)
        return SocketServer(
            application: SocketIOEcho(), settings: settings, loop: network.loop, log: Log(), metrics: Metrics())
    }

    func consider(_ request: EntryRequest) {
        request.decide { () throws(Refusal) in
            let socket = request.socket
            guard ["/", "/custom"].contains(socket.namespace) else { throw Refusal("Invalid namespace") }
            socket.accept()
            SocketEvent("auth", Arguments([request.auth.json])).map(socket.emit)
            return Listener(socket: socket)
        }
    }

    private final class Listener: SocketListener {
        let isAdmitted = true
        private let socket: Socket

        init(socket: Socket) { self.socket = socket }

        func received(_ event: SocketEvent, ackID: Int?) {
            if event.name == "message" { SocketEvent("message-back", event.arguments).map(socket.emit) }
            if event.name == "message-with-ack", let ackID { socket.acknowledge(ackID, with: event.arguments) }
        }

        func refusedEvent(ackID: Int?, because reason: Refusal) {}
        func disconnected() {}
    }
}
