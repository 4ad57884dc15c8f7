import Crypto
import Doors
import Formats
import JSON
import Signals

struct SignInRequest: Equatable {
    let auth: String
    /// Exactly as it was signed.
    let userData: String
}

/// A backend's word on who is at one socket.
struct SignIn: Equatable {
    static let longestWatchlist = 100

    let userData: String
    /// Who the socket is on a presence channel that it joins without `channel_data`.
    let member: Signal
    let signer: Secret
    /// Without repeats. Empty while watchlists are off.
    private(set) var watchlist: [UserID] = []
    private(set) var isWatchlistCut = false

    var user: UserID { member.user }

    init(_ request: SignInRequest, socket: SocketID, from caller: Caller, app: PusherSettings) throws(PusherError) {
        userData = request.userData
        let signature = SocketSignature(socket: "\(socket)", userData: userData)
        guard let signer = try signature.signer(of: request.auth, for: app, from: caller) else {
            throw Self.refusal("'auth' must be the app key, ':' and the HMAC-SHA256 of \(socket)::user::<user_data>")
        }
        self.signer = signer
        let fields: JSONValue
        do {
            try app.limits.check(size: userData.utf8.count, of: "it")
            fields = try JSONValue(parsing: userData, maxDepth: app.limits.jsonDepth)
            guard let id = fields["id"]?.identifier else {
                throw Refusal("'id' is missing or not a string or a number")
            }
            member = try PusherFormat.member(channelData: .object(["user_id": id, "user_info": fields["user_info"]]))
        } catch {
            throw Self.refusal("cannot use 'user_data': \(error)")
        }
        if app.watchlists, let list = fields["watchlist"], list != .null { try watch(list) }
    }

    static func refusal(_ cause: String, code: PusherError.Code? = nil) -> PusherError {
        PusherError("cannot sign in: " + cause, code: code)
    }

    private mutating func watch(_ list: JSONValue) throws(PusherError) {
        guard let ids = list.array else { throw Self.refusal("'watchlist' must be a list of user ids") }
        isWatchlistCut = ids.count > Self.longestWatchlist
        for id in ids.prefix(Self.longestWatchlist) {
            guard let user = id.identifier.flatMap(UserID.init) else {
                throw Self.refusal("in 'watchlist', \(UserID.rule)")
            }
            if !watchlist.contains(user) { watchlist.append(user) }
        }
    }
}
