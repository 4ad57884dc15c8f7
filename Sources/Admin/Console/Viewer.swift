import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// One open console. It may send `{"signal","user","payload"}`, which is read as that signal's topic would read it. The
/// signal `ban` stands for the topic of that name.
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
        let request = (try? JSONValue(parsing: text)) ?? .null
        let delivery = Delivery.confirmed { if case .failure(let reason) = $0 { self.complain(reason) } }
        do throws(Refusal) {
            guard request["signal"]?.string == "ban" else { return try handle.send(signal(in: request), delivery) }
            // The browser's clock may be wrong, so it says for how long.
            let until = request["seconds"]?.number.flatMap { Timestamp(seconds: Clock.wall.seconds + $0.value) }
            let sanction = try Sanction(request["payload"] ?? .null).map { Sanction($0.state, until: until) }
            try handle.impose(sanction, on: user(in: request), delivery)
        } catch {
            complain(error)
        }
    }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {
        socket.close(code: 1003, reason: "only text is read")
    }

    func webSocketClosed(_ socket: WebSocket) { onClose(self) }

    private func user(in request: JSONValue) throws(Refusal) -> UserID {
        guard let user = request["user"]?.string.flatMap(UserID.init) else { throw Refusal(UserID.rule) }
        return user
    }

    private func signal(in request: JSONValue) throws(Refusal) -> Signal {
        guard let kind = request["signal"]?.string.flatMap(Signal.Kind.init), kind != .presence
        else { throw Refusal("the console sends likes, reactions and locations") }
        var signal = try SignalPayload.read(
            Bytes(request["payload"]?.string ?? ""), as: kind, user: user(in: request), limits: AppLimits())
        signal.enter(by: .console)
        return signal
    }

    private func complain(_ reason: Refusal) {
        socket.send(text: (["type": "problem", "reason": "Not sent: \(reason)."] as JSONObject).encoded())
    }
}
