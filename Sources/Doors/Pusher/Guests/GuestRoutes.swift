import Crypto
import Doors
import Net
import Rooms
import Signals
import Text

/// The Node backends of Pusher's floating-hearts and who's-online tutorials. Anyone may call them.
final class GuestRoutes: HTTPHandler {
    private static let cookieName = "gangway_guest"

    private let context: PusherContext
    private var logins = RecentLogins()

    init(_ context: PusherContext) { self.context = context }

    private var app: PusherSettings { context.settings }

    func handle(_ exchange: HTTPExchange) -> Bool {
        guard let room = app.guestRoom else { return false }
        let call = APICall(exchange: exchange, context: context)
        switch exchange.request.path {
        // Another door's sockets may come to this path.
        case "/" where !exchange.request.wantsWebSocket:
            call.serve(method: "GET") { $0.exchange.respond(.text("It works!")) }
        case "/like": call.serve(method: "POST") { call throws(APIError) in try like(call, in: room) }
        case "/users": call.serve(method: "POST") { call throws(APIError) in try logIn(call, to: room) }
        case "/pusher/auth/presence":
            call.serve(method: "POST") { call throws(APIError) in try authorize(call, in: room) }
        default: return false
        }
        return true
    }

    private func like(_ call: APICall, in room: RoomName) throws(APIError) {
        let uuid = try GuestForm(call.request.body, limits: app.limits).required("uuid")
        guard let user = UserID(uuid) else { throw .badRequest("'uuid': \(UserID.rule)") }
        var like = Signal(.like(), user: user, door: .pusher)
        like.isGuest = true
        like.isTransient = true
        // Who is muted is known only once the room has loaded.
        call.read([.place(.room(room))]) { [like] in
            do throws(APIError) {
                try call.send(in: .room(room), answering: .json(["success": 200])) { room, delivery throws(Refusal) in
                    try room.send(like, from: Caller(call.exchange).address, delivery)
                }
            } catch {
                call.refuse(error)
            }
        }
    }

    private func logIn(_ call: APICall, to room: RoomName) throws(APIError) {
        let channel = try presenceChannel(of: room)
        let name = try GuestForm(call.request.body, limits: app.limits).required("name")
        guard let guest = Guest(name: name) else { throw .badRequest(Guest.rule) }
        let attributes = "; Path=/; HttpOnly; SameSite=Lax" + (call.exchange.isSecure ? "; Secure" : "")
        let cookie = "\(Self.cookieName)=\(guest.cookie)" + attributes
        lookUp(guest, on: channel, of: room, for: call) { [self] guest, book, handle in
            do throws(Refusal) {
                try context.hub.checkExists(.room(room))
                try context.hub.check(that: guest.id, may: .enter, in: .room(room))
            } catch {
                return call.refuse(APIError(error))
            }
            let welcome = HTTPResponse.json(book.welcome(guest, listingOthers: handle.receives(.presence)))
            enter(guest, in: book, of: handle) { [self] stored in
                if case .success = stored, let address = Self.ownAddress(of: call.exchange) {
                    logins.loggedIn(guest, from: address, limit: app.guestLimit)
                }
                call.answer(welcome.adding("Set-Cookie", cookie), if: stored)
            }
        }
    }

    /// Goes on with the guest as the book knows them.
    private func lookUp(
        _ guest: Guest, on channel: ChannelName, of room: RoomName, for call: APICall,
        then proceed: @escaping (Guest, GuestList, RoomHandle) -> Void
    ) {
        // Without the broker the book is as it was last known, and a new guest cannot be entered.
        context.hub.read([.place(.room(room)), .address(channel.address)]) { [self] isCurrent in
            guard isCurrent || !context.hub.standing.isReady else { return call.refuse(.unloaded) }
            context.hub.visit(.room(room), as: .pusher) { handle in
                let book = GuestList(
                    channel: channel, state: handle.state, isSanctioned: { handle.sanction(on: $0) != nil })
                proceed(book.recognizing(guest), book, handle)
            }
        }
    }

    private func enter(
        _ guest: Guest, in book: GuestList, of room: RoomHandle, then finish: @escaping (Result<Void, Refusal>) -> Void
    ) {
        do throws(Refusal) {
            if book.lists(guest) {
                // Stored again in case the broker has restarted and lost it, but not worth a failed login.
                try room.store(book.record(of: guest), .queued)
            } else if book.count < app.guestLimit {
                return try room.store(book.record(of: guest), .confirmed(finish))
            } else {
                context.log.warning(
                    "pusher: \(app.guestLimit) guests are listed, so new ones log in without being listed")
            }
            finish(.success(()))
        } catch {
            finish(.failure(error))
        }
    }

    private func authorize(_ call: APICall, in room: RoomName) throws(APIError) {
        let channel = try presenceChannel(of: room)
        let form = try GuestForm(call.request.body, limits: app.limits)
        let socket = try form.required("socket_id")
        guard SocketID.isWellFormed(socket) else { throw .badRequest(SocketID.rule) }
        guard try form.required("channel_name").isExactly(channel.text) else {
            throw .forbidden("guests may enter only \(channel)")
        }
        guard let guest = guest(behind: call.exchange) else { throw .forbidden("log in with POST /users first") }
        do { _ = try Caller(call.exchange).secret(among: [app.signingSecret]) { _ in true } } catch {
            throw APIError(error)
        }
        lookUp(guest, on: channel, of: room, for: call) { [app] guest, _, _ in
            let signature = SocketSignature(socket: socket, channel: channel, channelData: guest.channelData).forGuest
            call.exchange.respond(.json(["auth": signature.auth(for: app), "channel_data": guest.channelData]))
        }
    }

    private func presenceChannel(of room: RoomName) throws(APIError) -> ChannelName {
        guard let channel = app.channels.channel(.presence, of: room) else {
            throw .notFound("the room '\(room)' has no Pusher presence channel")
        }
        return channel
    }

    private func guest(behind exchange: HTTPExchange) -> Guest? {
        exchange.request.cookie(Self.cookieName).flatMap { Guest(cookie: $0) }
            ?? Self.ownAddress(of: exchange).flatMap { logins[$0] }
    }

    /// Nil behind a proxy, whose address everyone shares.
    private static func ownAddress(of exchange: HTTPExchange) -> String? {
        exchange.request.isProxied ? nil : exchange.peer.ip
    }
}
