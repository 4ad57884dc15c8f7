import Crypto
import JSON
import Signals
import Testing
import Text
import Time

@testable import SocketIO

@Suite struct SocketIOAdmissionTests {
    var settings = SocketIOSettings(
        secret: Secret("secret"),
        rooms: RoomCatalog(
            named: [.lobby: SocketIORoom(namespace: NameTemplate("/"), open: true)],
            template: SocketIORoom(namespace: NameTemplate("/{room}"))))

    func token(_ claims: JSONObject, secret: String = "secret") -> JSONValue {
        var claims = claims
        claims["exp"] = claims["exp"] ?? 2000.json
        return .string(WebToken.sign(claims, with: Secret(secret)))
    }

    func admit(_ namespace: String, _ token: JSONValue?) throws -> Admission {
        try Admission(
            namespace: namespace, token: token, socketID: "socket", settings: settings,
            at: Timestamp(milliseconds: 1_000_000))
    }

    @Test("In an open room a client with no token is known by its socket id", arguments: [nil, .null, "".json])
    func guest(token: JSONValue?) throws {
        let admission = try admit("/", token)
        #expect(admission.room == .lobby && admission.user.text == "socket")
    }

    @Test("A token names the user")
    func named() throws {
        let admission = try admit("/ops", token(["sub": 7, "room": "ops", "name": "Ana"]))
        #expect(admission.room.text == "ops" && admission.user.text == "7" && admission.name == "Ana")
    }

    @Test("A refusal names its cause, in an open room too")
    func refusals() {
        let cases: [(String, JSONValue?, String)] = [
            ("/no room", nil, "Invalid namespace"),
            ("/lobby", nil, "Invalid namespace"),
            ("/ops", nil, "this room needs a token"),
            ("/", .bool(true), "the token is not a JWT"),
            ("/", token(["sub": "ana", "room": "lobby"], secret: "other"), "the token's signature is wrong"),
            ("/", token(["sub": "ana", "room": "lobby", "exp": 999]), "the token has expired"),
            ("/", token(["sub": "ana", "room": "ops"]), "the token is for another room"),
            ("/", token(["sub": "ana"]), "the token has no room claim"),
            ("/", token(["room": "lobby"]), "the token has no sub claim"),
            ("/", token(["sub": "", "room": "lobby"]), "the token's sub is unusable: \(UserID.rule)"),
        ]
        for (namespace, token, cause) in cases {
            #expect(throws: Refusal(cause)) { try admit(namespace, token) }
        }
    }

    @Test("Without a secret no token is believed")
    func noSecret() {
        var door = self
        door.settings.secret = nil
        #expect(throws: Refusal("tokens cannot be checked, since socketio.secret is not set")) {
            try door.admit("/", token(["sub": "ana", "room": "lobby"], secret: ""))
        }
    }
}
