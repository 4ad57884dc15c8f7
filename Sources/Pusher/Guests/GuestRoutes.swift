import Net
import Signals
import Text

/// The Node backends of Pusher's floating-hearts and who's-online tutorials. Anyone may call them.
final class GuestRoutes: HTTPHandler, HubListener {
    private static let cookieName = "gangway_guest"
    private static let proxyHeaders = ["forwarded", "x-forwarded-for", "x-real-ip", "via"]

    private let context: PusherContext
    private let room: RoomName
    /// Nil if the room has no presence channel.
    private var book: GuestBook?
    private var logins = RecentLogins()

    init(_ context: PusherContext, room: RoomName) {
        let app = context.settings
        (self.context, self.room) = (context, room)
        book = app.channels.channel(.presence, of: room).map { GuestBook(channel: $0, secret: app.secret) }
    }

    private var app: PusherSettings { context.settings }

    func handle(_ exchange: HTTPExchange) -> Bool {
        let call = APICall(exchange: exchange, context: context)
        switch exchange.request.path {
        case "/": call.serve(method: "GET") { $0.exchange.respond(.text("It works!")) }
        case "/like": call.serve(method: "POST", like)
        case "/users": call.serve(method: "POST", logIn)
        case "/pusher/auth/presence": call.serve(method: "POST", authorize)
        default: return false
        }
        return true
    }

    func hear(_ event: HubEvent) {
        if case .record(let record) = event { book?.recordHeard(record, limit: app.guestLimit) }
    }

    private func like(_ call: APICall) throws(APIError) {
        let uuid = try GuestForm(call.request.body, limits: app.limits).required("uuid")
        guard let user = UserID(uuid) else { throw .badRequest("'uuid': \(UserID.rule)") }
        guard context.hub.allows(sending: .like, in: room) else {
            throw .forbidden(Refusal.notAmongSend(.like, room).description)
        }
        let like = Signal(.like(), user: user, via: Door.pusher.rawValue)
        context.hub.publish(like, in: room, except: nil, .confirmed { call.answer(.json(["success": 200]), if: $0) })
    }

    private func logIn(_ call: APICall) throws(APIError) {
        let book = try openBook()
        let name = try GuestForm(call.request.body, limits: app.limits).required("name")
        guard let guest = Guest(name: name, secret: app.secret) else { throw .badRequest(Guest.rule) }
        let attributes = "; Path=/; HttpOnly; SameSite=Lax" + (call.exchange.isSecure ? "; Secure" : "")
        let seesOthers = context.hub.allows(receiving: .presence, in: room)
        let welcome = HTTPResponse.json(book.welcome(guest, listingOthers: seesOthers))
            .adding("Set-Cookie", "\(Self.cookieName)=\(guest.cookie(secret: app.secret))" + attributes)
        let finish = { (stored: Result<Void, Refusal>) in
            if case .success = stored, let address = Self.ownAddress(of: call.exchange) {
                self.logins.loggedIn(guest, from: address, limit: self.app.guestLimit)
            }
            call.answer(welcome, if: stored)
        }
        guard !book.lists(guest) else {
            // Stored again in case the broker has restarted and lost it, but not worth a failed login.
            context.hub.store(book.record(of: guest), .queued)
            return finish(.success(()))
        }
        guard book.count < app.guestLimit else {
            context.log.warning("pusher: \(app.guestLimit) guests are listed, so new ones log in without being listed")
            return finish(.success(()))
        }
        context.hub.store(book.record(of: guest), .confirmed(finish))
    }

    private func authorize(_ call: APICall) throws(APIError) {
        let channel = try openBook().channel
        let form = try GuestForm(call.request.body, limits: app.limits)
        let socket = try form.required("socket_id")
        guard SocketID.isWellFormed(socket) else { throw .badRequest(SocketID.rule) }
        guard try form.required("channel_name").isExactly(channel.text) else {
            throw .forbidden("guests may enter only \(channel)")
        }
        guard let guest = guest(behind: call.exchange) else { throw .forbidden("log in with POST /users first") }
        let auth = SocketSignature(socket: socket, channel: channel, channelData: guest.channelData).auth(for: app)
        call.exchange.respond(.json(["auth": auth, "channel_data": guest.channelData]))
    }

    private func openBook() throws(APIError) -> GuestBook {
        guard let book else { throw .notFound("the room '\(room)' has no Pusher presence channel") }
        return book
    }

    private func guest(behind exchange: HTTPExchange) -> Guest? {
        exchange.request.cookie(Self.cookieName).flatMap { Guest(cookie: $0, secret: app.secret) }
            ?? Self.ownAddress(of: exchange).flatMap { logins[$0] }
    }

    /// Nil behind a proxy, whose address everyone shares.
    private static func ownAddress(of exchange: HTTPExchange) -> String? {
        proxyHeaders.contains { exchange.request.headers[$0] != nil } ? nil : exchange.peer.ip
    }
}
