import Signals
import Testing
import Text

@testable import Pusher

@Suite("Signing in to Pusher") struct PusherSignInTests {
    private let socket = SocketID(high: 1234, low: 1234)

    private func signIn(_ userData: String, watchlists: Bool = true) throws(PusherError) -> SignIn {
        var app = PusherSettings.example
        app.watchlists = watchlists
        let auth = app.key + ":" + app.signingSecret.sign(Bytes("1234.1234::user::" + userData)).hex
        return try SignIn(SignInRequest(auth: auth, userData: userData), socket: socket, from: .pusherApp, app: app)
    }

    @Test("The published example signs in its own socket and no other")
    func vector() throws {
        let auth = "278d425bdf160c739803:4708d583dada6a56435fb8bc611c77c359a31eebde13337c16ab43aa6de336ba"
        let request = SignInRequest(auth: auth, userData: #"{"id":"12345"}"#)
        #expect(try SignIn(request, socket: socket, from: .pusherApp, app: .example).user.text == "12345")
        #expect(throws: PusherError.self) {
            try SignIn(request, socket: SocketID(high: 1, low: 1), from: .pusherApp, app: .example)
        }
    }

    @Test(
        "Unusable user data is refused with its cause, and no code that would make the client leave",
        arguments: [
            ("{", "cannot use"), ("[]", "'id' is missing"), (#"{"id":true}"#, "not a string or a number"),
            (#"{"id":""}"#, "1 to 128"),
            (#"{"id":"a","watchlist":"b"}"#, "must be a list"), (#"{"id":"a","watchlist":[{}]}"#, "in 'watchlist'"),
        ])
    func malformed(userData: String, cause: String) {
        let error = #expect(throws: PusherError.self) { try signIn(userData) }
        #expect(error?.message.contains(cause) == true)
        #expect(error?.code == nil)
    }

    @Test("A watchlist names each user once, and is ignored unless watchlists are on")
    func watchlist() throws {
        let userData = #"{"id":"a","watchlist":["b",7,"b"]}"#
        #expect(try signIn(userData).watchlist.map(\.text) == ["b", "7"])
        #expect(try signIn(userData, watchlists: false).watchlist.isEmpty)
    }

    @Test("Two spellings of one id are two users' channels, and a user's address is no channel")
    func names() throws {
        #expect(ChannelName.named("#server-to-user-\u{E9}") != .named("#server-to-user-e\u{301}"))
        #expect(ChannelName("#server-to-user-") == nil)
        #expect(ChannelName(UserAddress.of(try #require(UserID("a")))) == nil)
    }
}
