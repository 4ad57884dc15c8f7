import Formats
import JSON
import Net
import Rooms
import Signals
import Text

/// One open console. It may send `{"signal","user","payload"}`, which is read as that signal's topic would read it.
final class Viewer: WebSocketDelegate {
    let socket: WebSocket
    let room: RoomName
    private let handle: RoomHandle
    private let onClose: (Viewer) -> Void

    init(_ socket: WebSocket, room: RoomName, handle: RoomHandle, onClose: @escaping (Viewer) -> Void) {
        self.socket = socket
        self.room = room
        self.handle = handle
        self.onClose = onClose
        socket.delegate = self
    }

    func webSocket(_ socket: WebSocket, receivedText text: Bytes) {
        do {
            try handle.send(
                signal(in: text), .confirmed { if case .failure(let reason) = $0 { self.complain(reason) } })
        } catch {
            complain(error)
        }
    }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {
        socket.close(code: 1003, reason: "only text is read")
    }

    func webSocketClosed(_ socket: WebSocket) { onClose(self) }

    private func signal(in text: Bytes) throws(Refusal) -> Signal {
        guard let request = try? JSONValue(parsing: text),
            let kind = request["signal"]?.string.flatMap(Signal.Kind.init), kind != .presence
        else { throw Refusal("the console sends likes, reactions and locations") }
        guard let user = request["user"]?.string.flatMap(UserID.init) else { throw Refusal(UserID.rule) }
        var signal = try SignalPayload.read(
            Bytes(request["payload"]?.string ?? ""), as: kind, user: user, limits: AppLimits())
        signal.enter(by: .console)
        return signal
    }

    private func complain(_ reason: Refusal) {
        socket.send(text: (["type": "problem", "reason": "Not sent: \(reason)."] as JSONObject).encoded())
    }
}
