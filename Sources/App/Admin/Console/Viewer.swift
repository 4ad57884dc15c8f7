import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// One open console, which is told of its room's users no faster than it reads. It may send:
/// - `{"find":TEXT}`, to search the room;
/// - `{"pick":USER}`, to be told all about one user each second;
/// - with full access, `{"signal","user","payload"}`, which is read as that signal's topic would read it. The signal
///   `ban` stands for the topic of that name.
final class Viewer: WebSocketDelegate {
    private static let longestBacklog = 256 << 10

    let socket: WebSocket
    let login: AdminLogin
    let room: WatchedRoom
    var listing = Listing()
    private var search: UserSearch?
    private var picked: UserID?
    private var nextDetails = Seconds(0)
    private let slicedWork: SlicedWork
    private let onClose: (Viewer) -> Void

    init(
        _ socket: WebSocket, with login: AdminLogin, room: WatchedRoom, slicedWork: SlicedWork,
        onClose: @escaping (Viewer) -> Void
    ) {
        self.socket = socket
        self.login = login
        self.room = room
        self.slicedWork = slicedWork
        self.onClose = onClose
        socket.delegate = self
    }

    var access: Access { login.access }

    func tick(at now: Seconds) {
        guard canTell else { return }
        if let picked, now >= nextDetails {
            nextDetails = now + 1
            send(["type": "picked", "user": room.view(of: picked).details])
        }
        listing.tick(at: now, walk: room.walkUsers)
        if hasWork, slicedWork.isEmpty { slicedWork.repeatedly(step) }
    }

    func webSocket(_ socket: WebSocket, receivedText text: Bytes) {
        let request = (try? JSONValue(parsing: text)) ?? .null
        if let wanted = request["find"]?.string {
            search = UserID(wanted).map { UserSearch(for: $0.text, among: room.walkUsers()) }
        } else if let user = request["pick"] {
            picked = user.string.flatMap(UserID.init)
            nextDetails = 0
        } else {
            do { try carryOut(request) } catch { complain(error) }
        }
    }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {
        socket.close(code: 1003, reason: "only text is read")
    }

    func webSocketClosed(_ socket: WebSocket) { onClose(self) }

    private var canTell: Bool { socket.isOpen && room.isLoaded && socket.backlogSize < Self.longestBacklog }
    private var hasWork: Bool { listing.hasWork || search != nil }

    private func step() -> Bool {
        guard canTell else { return false }
        if let news = listing.step(view: room.view) { send(news) }
        if let results = search?.step(view: room.view) { send(results) }
        if search?.isOver == true { search = nil }
        return hasWork
    }

    private func carryOut(_ request: JSONValue) throws(Refusal) {
        guard access == .full, let handle = room.handle else {
            throw Refusal("this console is for watching only", cause: .forbidden)
        }
        let delivery = Delivery.confirmed { if case .failure(let reason) = $0 { self.complain(reason) } }
        guard request["signal"]?.string == "ban" else { return try handle.send(signal(in: request), delivery) }
        // The browser's clock may be wrong, so it says for how long.
        let until = request["seconds"]?.number.flatMap { Timestamp(seconds: Clock.wall.seconds + $0.value) }
        let sanction = try Sanction(request["payload"] ?? .null).map { Sanction($0.state, until: until) }
        try room.impose(sanction, on: user(in: request), isGlobal: request["isGlobal"] == .bool(true), delivery)
    }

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

    private func complain(_ reason: Refusal) { send(["type": "problem", "reason": "Not sent: \(reason)."]) }

    private func send(_ message: JSONObject) { socket.send(text: message.encoded()) }
}
