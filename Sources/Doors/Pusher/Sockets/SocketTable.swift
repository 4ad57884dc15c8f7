import Containers
import Doors
import Net
import Time

/// Accepts sockets on `/app/<key>` and holds them while they are open.
final class SocketTable: HTTPHandler {
    // Never 1000, which PusherSwift 4 and 5 take for a deliberate end. At 4200 pusher-js tries again at once, finds the
    // port closed, and waits 15 s.
    private static let farewell = PusherError("the gateway is shutting down", code: .overloaded)
    private static let unauthorized = PusherError(
        "the socket did not sign in or join a private or presence channel in time", code: .unauthorized)

    let context: PusherContext
    let channels: ChannelTable
    let users: UserTable
    let sender: EventSender

    private var sockets = ShardedDictionary<SocketID, PusherSocket>()
    /// When each socket that has shown no signature is closed. Empty without `authorization_timeout`.
    private var deadlines: [SocketID: Seconds] = [:]
    private var isShutDown = false
    private lazy var slicedWork = SlicedWork(.timers, on: context.loop)
    /// One timer for all, since one each would cost more memory than the rest of a socket's state.
    private lazy var sweepTimer = Timer(context.loop) { [weak self] in self?.sweep() }

    init(_ context: PusherContext, channels: ChannelTable, users: UserTable, sender: EventSender) {
        self.context = context
        self.channels = channels
        self.users = users
        self.sender = sender
        context.socket = { [unowned self] in SocketID($0).flatMap { sockets[$0] }?.webSocket }
        context.signedIn = { [unowned users] in users.sockets(of: $0) }
        scheduleSweep()
    }

    var count: Int { sockets.count }

    func handle(_ exchange: HTTPExchange) -> Bool {
        let request = exchange.request
        guard let path = Handshake.socketPath(request.path, prefix: context.settings.pathPrefix) else { return false }
        // Even a refusal needs the upgrade, or the client would never see its code.
        let subprotocol = request.headers.list("sec-websocket-protocol").first {
            $0.begins(with: "pusher-channels-protocol-")
        }
        let caller = Caller(exchange)
        guard let webSocket = exchange.upgrade(into: context.fanout, subprotocol: subprotocol) else { return true }
        do throws(PusherError) {
            guard !isShutDown else { throw Self.farewell }
            let key = context.settings.key
            try Handshake.check(path: path, protocolVersion: request.query["protocol"], appKey: key)
            accept(webSocket, from: caller)
        } catch {
            context.refusedSockets.add()
            context.log.info("pusher: refused a socket from \(exchange.client.ip): \(error.message)")
            webSocket.close(with: error)
        }
        return true
    }

    func remove(_ id: SocketID) {
        sockets[id] = nil
        deadlines[id] = nil
    }

    func authorized(_ id: SocketID) { deadlines[id] = nil }

    /// Tells such sockets to come again.
    func reconnect(where isAffected: (PusherSocket) -> Bool) {
        for socket in sockets.values where isAffected(socket) {
            socket.webSocket.close(with: PusherError("the gateway's settings have changed", code: .reconnect))
        }
    }

    var dismissals: [() -> Void] { sockets.values.map { socket in { socket.webSocket.close(with: Self.farewell) } } }

    func shutDown() {
        isShutDown = true
        sweepTimer.stop()
        for dismiss in dismissals { dismiss() }
    }

    private func accept(_ webSocket: WebSocket, from caller: Caller) {
        var id = SocketID.random()
        while sockets[id] != nil { id = .random() }
        sockets[id] = PusherSocket(webSocket, id: id, from: caller, table: self)
        deadlines[id] = context.settings.authorizationTimeout.map { context.loop.now + $0 }
    }

    private func sweep() {
        let now = context.loop.now
        slicedWork.forEach(sockets.values) { $0.checkHeartbeat(at: now) }
        for (id, deadline) in deadlines where deadline <= now {
            deadlines[id] = nil
            context.refusedSockets.add()
            sockets[id]?.webSocket.close(with: Self.unauthorized)
        }
        scheduleSweep()
    }

    private func scheduleSweep() {
        let app = context.settings
        let shortestTimeout = min(app.activityTimeout, app.pongTimeout, app.authorizationTimeout ?? .infinity)
        sweepTimer.start(after: max(shortestTimeout / 6, 0.05))
    }
}
