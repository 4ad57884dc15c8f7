import Crypto
import Doors
import JSON
import Rooms
import Signals
import Testing
import Text

@testable import SocketIO

@Suite struct SocketIOAdmissionTests {
    let settings: SocketIOSettings = {
        var stream = SocketIORoom(namespace: NameTemplate("/stream"))
        stream.admitsSignedIn = true
        let named = [
            RoomName.lobby: SocketIORoom(namespace: NameTemplate("/"), open: true), RoomName("stream")!: stream,
        ]
        return SocketIOSettings(
            rooms: RoomCatalog(named: named, template: SocketIORoom(namespace: NameTemplate("/{room}"))))
    }()

    func admit(_ namespace: String, _ claims: JSONObject?) throws -> Admission {
        let token = try claims.map { try UserToken($0, signedBy: .secret(Secret("secret"))) }
        return try Admission(
            namespace: namespace, token: token, socketID: "socket", settings: settings, under: RoomRules(doors: []))
    }

    @Test("In an open room a client with no token is known by its socket id")
    func guest() throws {
        let admission = try admit("/", nil)
        #expect(admission.room == .lobby && admission.user.text == "socket" && admission.isGuest)
    }

    @Test("A token names the user")
    func named() throws {
        let admission = try admit("/ops", ["sub": 7, "room": "ops", "name": "Ana"])
        #expect(admission.room.text == "ops" && admission.user.text == "7" && admission.token?.name == "Ana")
    }

    @Test("A token with no room is good where a room has signed_in")
    func signedIn() throws { #expect(try admit("/stream", ["sub": "ana"]).user.text == "ana") }

    @Test("A refusal names its cause, in an open room too")
    func refusals() {
        let cases: [(String, JSONObject?, String)] = [
            ("/no room", nil, "Invalid namespace"),
            ("/lobby", nil, "Invalid namespace"),
            ("/ops", nil, "this room needs a token"),
            ("/stream", nil, "this room needs a token"),
            ("/", ["sub": "ana", "room": "ops"], "the token is for another room"),
            ("/stream", ["sub": "ana", "room": "ops"], "the token is for another room"),
            ("/stream", ["sub": "ana", "room": ["ops"]], "the token's room is not text"),
            ("/", ["sub": "ana"], "the token has no room claim, and this room does not have signed_in"),
            ("/", ["room": "lobby"], "the token has no sub claim"),
            ("/", ["sub": "", "room": "lobby"], "the token's sub is unusable: \(UserID.rule)"),
            (
                "/stream", ["sub": "ana", "follow": JSONValue.null],
                "the token has a follower's claims, and follows nobody"
            ),
            ("/stream", ["sub": "ana", "show": ["eta"]], "the token has a follower's claims, and follows nobody"),
            ("/stream", ["follow": "van"], "a token that follows needs a room claim"),
            ("/stream", ["sub": "ana", "send": [true]], "the token's send is not a list of texts"),
            (
                "/stream", ["sub": "ana", "receive": ["likes"]],
                "the token's receive may list only like, reaction, presence and location"
            ),
        ]
        for (namespace, claims, cause) in cases {
            #expect(#expect(throws: Refusal.self) { try admit(namespace, claims) }?.description == cause)
        }
    }
}
