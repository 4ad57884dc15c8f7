import Net
import Testing

@testable import EngineIO

@Suite struct EngineRequestTests {
    func read(_ method: String, _ query: String, _ headers: HTTPHeaders = HTTPHeaders()) throws -> EngineRequest {
        try EngineRequest(HTTPRequest(method: method, target: "/socket.io/?" + query, headers: headers))
    }

    @Test("A request opens, polls, posts to or upgrades a session")
    func meanings() throws {
        let id = SessionID.random()
        let dialect = Dialect(.v4, handshake: HTTPRequest(method: "GET", target: "/", headers: HTTPHeaders()))
        let upgrade = HTTPHeaders(["Upgrade": "WebSocket"])
        #expect(try read("GET", "EIO=4&transport=polling&t=x") == .openPolling(dialect))
        #expect(try read("GET", "EIO=4&transport=websocket", upgrade) == .openWebSocket(dialect))
        #expect(try read("GET", "transport=polling&sid=\(id.text)") == .poll(id))
        #expect(try read("POST", "transport=polling&sid=\(id.text)") == .post(id))
        #expect(try read("GET", "transport=websocket&sid=\(id.text)", upgrade) == .upgrade(id))
        #expect(try read("OPTIONS", "") == .preflight)
    }

    @Test("Python's clients get 16 packets a poll", arguments: ["python-requests/2.32.3", "Python/3.11 aiohttp/3.9"])
    func python(agent: String) {
        let request = HTTPRequest(method: "GET", target: "/", headers: HTTPHeaders(["User-Agent": agent]))
        #expect(Dialect(.v4, handshake: request).packetsPerPoll == 16)
    }

    @Test(
        "A request that means nothing gets the protocol's code",
        arguments: [
            ("GET", "EIO=4", 0), ("GET", "EIO=4&transport=flash", 0), ("GET", "EIO=4&transport=polling&sid=x", 1),
            ("POST", "EIO=4&transport=polling", 2), ("GET", "EIO=4&transport=websocket", 3),
            ("GET", "EIO=4&transport=polling&j=0", 3), ("PUT", "transport=polling&sid=AAAAAAAAAAAAAAAAAAAAAA", 3),
            ("GET", "transport=polling", 5), ("GET", "EIO=abc&transport=polling", 5),
        ])
    func errors(method: String, query: String, code: Int) {
        #expect(#expect(throws: RequestError.self) { try read(method, query) }?.code == code)
    }
}
