import Crypto
import JSON
import Testing

@Suite struct VideoSDKDoorTests {
    private struct Participant {
        let connection: MemoryConnection

        init(_ user: String, at gateway: MemoryGateway, subscribingTo topics: String...) {
            let token = WebToken.sign(["permissions": ["allow_join"], "exp": 4_000_000_000], with: Secret("s"))
            connection = gateway.openWebSocket("/?roomId=lobby&peerId=\(user)&secret=\(token)")
            request("join", [:])
            for topic in topics { request("pubsubSubscribe", ["topic": topic]) }
        }

        /// The response. Whatever else has come is dropped.
        @discardableResult func request(_ method: String, _ data: JSONObject) -> JSONValue? {
            connection.send((["request": true, "id": 1, "method": method, "data": data] as JSONObject).text)
            return frames().first { $0["response"] != nil }
        }

        @discardableResult func publish(_ message: String, on topic: String, options: JSONObject = [:]) -> JSONValue? {
            request("pubsubPublish", ["topic": topic, "message": message, "options": options])
        }

        func history(of topic: String) -> [String] {
            (request("pubsubSubscribe", ["topic": topic])?["data"]?["messages"]?.array ?? []).compactMap {
                $0["message"]?.string
            }
        }

        /// Each message's text, or else the notification's name.
        func heard() -> [String] { frames().compactMap { ($0["data"]?["message"] ?? $0["method"])?.string } }

        private func frames() -> [JSONValue] { connection.received().compactMap { try? JSONValue(parsing: $0) } }
    }

    private func yaml(door: String = "", room: String = "") -> String {
        "videosdk: { secret: s, \(door) }\nrooms: { lobby: { videosdk: { room: lobby, \(room) } } }"
    }

    @Test("A participant hears the roster, and the topics that they subscribe to")
    func hearing() throws {
        let gateway = try MemoryGateway(yaml())
        let ana = Participant("ana", at: gateway, subscribingTo: "REACTION")
        try gateway.device("van", .presence, "online")
        try gateway.device("van", .like)
        try gateway.device("van", .location, "1,2")
        try gateway.device("van", .presence, "offline")
        #expect(ana.heard() == ["newPeer", "❤️", "peerClosed"])
    }

    @Test("A message for a few reaches them alone, now and in the history")
    func sendOnly() throws {
        let gateway = try MemoryGateway(yaml())
        let (ben, cy) = (
            Participant("ben", at: gateway, subscribingTo: "CHAT"),
            Participant("cy", at: gateway, subscribingTo: "CHAT")
        )
        cy.publish("psst", on: "CHAT", options: ["sendOnly": ["ben"], "persist": true])
        #expect(ben.heard() == ["newPeer", "psst"])
        #expect(ben.history(of: "CHAT") == ["psst"] && cy.history(of: "CHAT") == [])
    }

    @Test("The history keeps the newest, here and on the broker, and follows a lower limit")
    func history() throws {
        let gateway = try MemoryGateway(yaml(door: "history: { messages: 3 }"))
        let ana = Participant("ana", at: gateway)
        for text in ["a", "b", "c", "d"] { ana.publish(text, on: "CHAT", options: ["persist": true]) }
        #expect(ana.history(of: "CHAT") == ["b", "c", "d"] && gateway.backend.records.count == 3)
        try gateway.reload(yaml(door: "history: { messages: 1 }"))
        #expect(ana.history(of: "CHAT") == ["d"] && gateway.backend.records.count == 1)
    }

    @Test("The history of LOCATION is the current positions")
    func positions() throws {
        let gateway = try MemoryGateway(yaml())
        for position in ["1,2", "3,4"] { try gateway.device("van", .location, position) }
        #expect(Participant("ana", at: gateway).history(of: "LOCATION") == ["3,4"])
    }

    @Test("What the send list forbids leaves no record either")
    func forbidden() throws {
        let gateway = try MemoryGateway(yaml(room: "send: [presence, like]"))
        let ana = Participant("ana", at: gateway)
        let before = gateway.backend.published
        let answer = ana.publish("🎉", on: "REACTION", options: ["persist": true])
        #expect(answer?["errorReason"]?.string?.contains("send list") == true && gateway.backend.published == before)
    }
}
