import Crypto
import Signals
import Testing
import Text
import Time

@testable import Pusher

@Suite("Calls to the Pusher HTTP API") struct PusherAPITests {
    private static let body = #"{"name":"foo","channels":["project-3"],"data":"{\"some\":\"data\"}"}"#
    private static let time = 1_353_088_179
    private static let query: [APIRequest.Parameter] = [
        ("body_md5", "ec365a775a4cd0599faeb73354201b6f"), ("auth_version", "1.0"),
        ("auth_signature", "da454824c97ba181a32ccc17a72625ba02771f50b50e1e7430e47a1f3f457e6c"),
        ("auth_key", "278d425bdf160c739803"), ("auth_timestamp", "\(time)"),
    ]

    private func authenticate(
        path: String = "/apps/3/events", query: [APIRequest.Parameter] = query, body: String = body, skew: Int = 0
    ) throws(APIError) {
        let request = APIRequest(method: "POST", path: path, query: query, body: Bytes(body))
        try request.authenticate(
            for: .example, from: .pusherApp, at: Timestamp(milliseconds: (Self.time + skew) * 1000))
    }

    private func trigger(_ body: String) throws(APIError) -> Trigger {
        let request = APIRequest(method: "POST", path: "/apps/3/events", query: [], body: Bytes(body))
        return try Trigger(request.parameters(limits: AppLimits()), limits: AppLimits())
    }

    @Test("The published example is accepted for ten minutes either way", arguments: [-600, 0, 600])
    func example(skew: Int) throws { try authenticate(skew: skew) }

    @Test("A request that is stale or was changed is refused")
    func changed() {
        #expect(throws: APIError.self) { try authenticate(skew: 601) }
        #expect(throws: APIError.self) { try authenticate(path: "/apps/4/events") }
        #expect(throws: APIError.self) { try authenticate(query: Self.query + [("extra", "1")]) }
        #expect(throws: APIError.unauthorized("body_md5 does not match the body")) { try authenticate(body: "{}") }
        #expect(throws: APIError.self) { try authenticate(body: "") }
    }

    @Test("A missing parameter is named", arguments: ["auth_key", "auth_version", "auth_timestamp", "auth_signature"])
    func missing(name: String) {
        #expect(throws: APIError.unauthorized("the query lacks \(name)")) {
            try authenticate(query: Self.query.filter { $0.name != name })
        }
    }

    @Test("A signature that leaves the body out does not do")
    func unsignedBody() {
        let text = "POST\n/apps/3/events\nauth_key=278d425bdf160c739803&auth_timestamp=\(Self.time)&auth_version=1.0"
        let query =
            Self.query.filter { $0.name != "body_md5" && $0.name != "auth_signature" }
            + [("auth_signature", PusherSettings.example.signingSecret.sign(Bytes(text)).hex)]
        #expect(throws: APIError.unauthorized("the query lacks body_md5")) { try authenticate(query: query) }
    }

    @Test("A trigger is one event for each distinct channel")
    func channels() throws {
        let body = #"{"name":"n","data":"not JSON","channels":["a","b","a"],"socket_id":"1.2"}"#
        let events = try trigger(body).events
        #expect(events.map(\.channel.text) == ["a", "b"])
        #expect(events.allSatisfy { $0.data == "not JSON" && $0.except == "1.2" })
    }

    @Test(
        "A bad trigger is refused with its cause",
        arguments: [
            ("{", "cannot read"), ("[]", "not a JSON object"), ("", "'name'"),
            (#"{"name":"n","data":"","channel":"a","info":"size"}"#, "no attribute"),
            (#"{"name":"n","channel":"a","data":{}}"#, "'data'"),
            (#"{"name":"n","data":""}"#, "'channel'"), (#"{"name":"n","data":"","channels":[]}"#, "1 to 100"),
            (#"{"name":"n","data":"","channels":["a",1]}"#, "a channel name"),
            (#"{"name":"","data":"","channel":"a"}"#, "an event name"),
            (#"{"name":"pusher_internal:member_added","data":"","channel":"a"}"#, "reserved"),
            (#"{"name":"n","data":"","channel":"a","socket_id":"x"}"#, "socket_id"),
        ])
    func malformed(body: String, cause: String) {
        let error = #expect(throws: APIError.self) { try trigger(body) }
        #expect(error?.status == 400)
        #expect(error?.message.contains(cause) == true)
    }
}
