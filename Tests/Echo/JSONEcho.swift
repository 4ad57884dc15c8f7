import JSON
import Net
import Text

/// Reads each binary WebSocket message as JSON. The answer is the document as we write it, or as text why it is none.
final class JSONEcho: HTTPHandler, WebSocketDelegate {
    private let fanout: Fanout

    init(loop: EventLoop) { fanout = Fanout(loop) }

    func handle(_ exchange: HTTPExchange) -> Bool {
        exchange.upgrade(into: fanout)?.delegate = self
        return true
    }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {
        do { socket.send(binary: try JSONValue(parsing: bytes).encoded()) } catch {
            socket.send(text: Bytes(error.description))
        }
    }

    func webSocket(_ socket: WebSocket, receivedText text: Bytes) { webSocket(socket, receivedBinary: text) }
    func webSocketClosed(_ socket: WebSocket) {}
}
