import Crypto
import Doors
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// Answers the SDK's first call, accepts the socket that follows, and holds it while it is open.
final class Entrance {
    private static let configPath = "/infra/v1/meetings/server-init-config"
    private static let farewell = "the gateway is shutting down"
    private static let sweepInterval = ParticipantSocket.patience / 6

    let context: VideoSDKContext
    var departures = RecentDepartures()

    private var sockets: Set<ParticipantSocket> = []
    private var meetings: [RoomName: Meeting] = [:]
    private var isShutDown = false
    private lazy var sweepTimer = Timer(context.loop) { [unowned self] in sweep() }

    init(_ context: VideoSDKContext) {
        self.context = context
        sweepTimer.start(after: Self.sweepInterval)
    }

    var socketCount: Int { sockets.count }

    func handle(_ exchange: HTTPExchange) -> Bool {
        let request = exchange.request
        let isSocket = request.path == "/" && request.wantsWebSocket
        guard isSocket || request.path == Self.configPath else { return false }
        if isShutDown {
            refuse(exchange, status: 503, Refusal(Self.farewell))
        } else {
            do { try isSocket ? accept(exchange) : configure(exchange) } catch { refuse(exchange, status: 401, error) }
        }
        return true
    }

    func remove(_ socket: ParticipantSocket) {
        sockets.remove(socket)
        socket.meeting.sockets.remove(socket)
        if socket.meeting.sockets.isEmpty { meetings.removeValue(forKey: socket.meeting.room)?.close() }
    }

    func apply(_ settings: VideoSDKSettings) {
        context.settings = settings
        for socket in sockets {
            if settings.roomIDs.room(called: socket.roomID) != socket.meeting.room {
                socket.webSocket.close(code: 1012, reason: "the room's settings have changed")
            } else if !settings.secrets.contains(socket.grant.signer) {
                socket.webSocket.close(code: 1012, reason: "the secret that signed the token has been removed")
            }
        }
    }

    var dismissals: [() -> Void] {
        sockets.map { socket in { socket.webSocket.close(code: 1012, reason: Self.farewell) } }
    }

    func shutDown() {
        isShutDown = true
        sweepTimer.stop()
        for dismiss in dismissals { dismiss() }
    }

    /// Given any success without a `baseUrl`, the SDK takes the token to its vendor. So a refusal is always an HTTP
    /// error, and success always names the host that the client already reached.
    private func configure(_ exchange: HTTPExchange) throws(Refusal) {
        let request = exchange.request
        guard request.method == "POST", let host = request.headers["host"], !host.isEmpty,
            let roomID = (try? JSONValue(parsing: request.body))?["roomId"]?.identifier
        else { return refuse(exchange, status: 400, Refusal(#"POST {"roomId":"…"}, with a Host header"#)) }
        let ticket = Ticket(token: Secret(request.headers["authorization"] ?? ""), roomID: roomID, participant: nil)
        let grant = try ticket.grant(under: context.settings, to: Caller(exchange), at: Clock.wall)
        ifThere(grant.room, for: exchange) {
            exchange.respond(.json(["data": ["baseUrl": host, "iceServers": NoMedia.iceServers] as JSONObject]))
        }
    }

    private func ifThere(_ room: RoomName, for exchange: HTTPExchange, proceed: @escaping () -> Void) {
        let hub = context.hub
        let decide = { [self] (isKnown: Bool) in
            guard isKnown, !isShutDown else {
                return refuse(exchange, status: 503, Refusal("the gateway has not loaded this room"))
            }
            if hub.exists(room) { proceed() } else { refuse(exchange, status: 404, .noRoom(room)) }
        }
        if hub.awaitsSettings(of: room) { hub.read([.place(.room(room))], then: decide) } else { decide(true) }
    }

    private func accept(_ exchange: HTTPExchange) throws(Refusal) {
        let query = exchange.request.query
        guard let roomID = query["roomId"], let user = query["peerId"].flatMap(UserID.init) else {
            return refuse(exchange, status: 400, Refusal("a socket needs a roomId and a peerId: \(UserID.rule)"))
        }
        let ticket = Ticket(token: Secret(query["secret"] ?? ""), roomID: roomID, participant: user)
        let grant = try ticket.grant(under: context.settings, to: Caller(exchange), at: Clock.wall)
        guard user.text != Meeting.ownID else { throw Refusal("the participant id \(user) is the gateway's own") }
        ifThere(grant.room, for: exchange) { [self] in open(exchange, roomID: roomID, user: user, grant: grant) }
    }

    private func open(_ exchange: HTTPExchange, roomID: String, user: UserID, grant: Ticket.Grant) {
        let caller = Caller(exchange)
        let room = grant.room
        let subprotocol = exchange.request.headers.list("sec-websocket-protocol").first { $0 == "protoo" }
        guard let webSocket = exchange.upgrade(into: context.fanout, subprotocol: subprotocol) else { return }
        let meeting = meetings[room] ?? Meeting(room, context: context)
        meetings[room] = meeting

        let socket = ParticipantSocket(
            webSocket, roomID: roomID, user: user, grant: grant, from: caller.address, meeting: meeting, entrance: self)
        sockets.insert(socket)
        meeting.sockets.insert(socket)
    }

    private func sweep() {
        departures.forget(at: context.loop.now)
        for socket in sockets { socket.checkLife(at: context.loop.now) }
        sweepTimer.start(after: Self.sweepInterval)
    }

    private func refuse(_ exchange: HTTPExchange, status: Int, _ reason: Refusal) {
        context.refusedEntries.add()
        context.log.info("videosdk: refused entry to \(exchange.client.ip): \(reason)")
        exchange.respond(.json(["message": reason.description], status: status))
    }
}
