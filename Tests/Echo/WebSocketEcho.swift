import Net
import Text

/// Sends every message back as it came.
final class WebSocketEcho: HTTPHandler, WebSocketDelegate {
    private let fanout: Fanout

    init(loop: EventLoop) { fanout = Fanout(loop) }

    func handle(_ exchange: HTTPExchange) -> Bool {
        exchange.upgrade(into: fanout)?.delegate = self
        return true
    }

    func webSocket(_ socket: WebSocket, receivedText text: Bytes) { socket.send(text: text) }
    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) { socket.send(binary: bytes) }
    func webSocketClosed(_ socket: WebSocket) {}
}
