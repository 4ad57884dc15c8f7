import Net
import Testing
import Text

@Suite struct HTTPParserTests {
    private func events(_ text: String, step: Int = .max, limits: NetLimits = NetLimits()) -> [HTTPParser.Event] {
        let parser = HTTPParser(limits: limits)
        var (rest, events) = (Bytes(text)[...], [HTTPParser.Event]())
        while !rest.isEmpty {
            var chunk = rest.prefix(step)
            rest = rest.dropFirst(chunk.count)
            while let event = parser.next(from: &chunk) {
                if case .failed = event { return [event] }
                if case .request = event { events.append(event) }
            }
        }
        return events
    }

    @Test("Pipelined and chunked requests read the same however they are cut", arguments: [1, 2, 7, 1000])
    func anyCut(step: Int) {
        let text =
            "POST /a?x=1+2%26 HTTP/1.1\r\nEmpty:\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n1\r\n!\r\n0\r\nA: 1\r\nB: 2\r\n\r\n"
            + "GET /b HTTP/1.1\r\nConnection: close\r\n\r\n"
        let first = HTTPRequest(
            method: "POST", target: "/a?x=1+2%26", headers: HTTPHeaders(["empty": "", "transfer-encoding": "chunked"]),
            body: Bytes("hi!"))
        let second = HTTPRequest(method: "GET", target: "/b", headers: HTTPHeaders(["connection": "close"]))
        #expect(events(text, step: step) == [.request(first, keepsAlive: true), .request(second, keepsAlive: false)])
        #expect(first.query["x"] == "1 2&")
    }

    @Test(
        "A request past a limit, or not HTTP, is refused with its status",
        arguments: [
            ("GET /" + String(repeating: "a", count: 100) + " HTTP/1.1\r\n", 431),
            ("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n", 413),
            ("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello", 413),
            ("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n", 400),
            ("\u{16}\u{3}\u{1}", 400),
        ])
    func refusals(text: String, status: Int) {
        var limits = NetLimits()
        (limits.headerSize, limits.bodySize) = (64, 4)
        let statuses = events(text, limits: limits).map { if case .failed(let status, _) = $0 { status } else { 200 } }
        #expect(statuses == [status])
    }
}
