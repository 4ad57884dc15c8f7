import JSON
import Text

package struct HTTPResponse: Equatable, Sendable {
    package struct Header: Equatable, Sendable {
        package let name: String
        package let value: String
    }

    package var status: Int
    package private(set) var headers: [Header] = []
    package var body: Bytes

    package init(status: Int, contentType: String? = nil, body: Bytes = []) {
        self.status = status
        self.body = body
        if let contentType { add("Content-Type", contentType) }
    }

    package static func text(_ text: String, status: Int = 200) -> Self {
        Self(status: status, contentType: "text/plain; charset=UTF-8", body: Bytes(text))
    }

    package static func json(_ object: JSONObject, status: Int = 200) -> Self {
        Self(status: status, contentType: "application/json", body: object.encoded())
    }

    package mutating func add(_ name: String, _ value: String) { headers.append(Header(name: name, value: value)) }

    package func adding(_ name: String, _ value: String) -> Self {
        var response = self
        response.add(name, value)
        return response
    }

    func encoded(includingBody: Bool = true, statingLength: Bool = true) -> Bytes {
        var bytes = Bytes()
        bytes.reserveCapacity(192 + body.count)
        bytes.append("HTTP/1.1 \(status) \(Self.phrases[status] ?? "Unknown")\r\n")
        for header in headers {
            // A value may echo a request's, and must not be able to start a line.
            bytes.append(header.name + ": ")
            bytes += Bytes(header.value).filter { $0 >= 0x20 }
            bytes.append("\r\n")
        }
        let mayHaveBody = status >= 200 && status != 204 && status != 304
        bytes.append(mayHaveBody && statingLength ? "Content-Length: \(body.count)\r\n\r\n" : "\r\n")
        if mayHaveBody && includingBody { bytes += body }
        return bytes
    }

    private static let phrases = [
        100: "Continue", 101: "Switching Protocols", 200: "OK", 204: "No Content", 303: "See Other",
        304: "Not Modified", 400: "Bad Request", 401: "Unauthorized", 403: "Forbidden", 404: "Not Found",
        405: "Method Not Allowed", 408: "Request Timeout", 413: "Content Too Large", 426: "Upgrade Required",
        429: "Too Many Requests", 431: "Request Header Fields Too Large", 503: "Service Unavailable",
    ]
}
