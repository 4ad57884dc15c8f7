import Net
import Text

/// What a client can read, as far as its handshake shows.
struct Dialect: Equatable {
    private enum Replies { case text, binary, binaryForBinaryMessages }

    let generation: Generation
    let packetsPerPoll: Int
    private let replies: Replies

    init(_ generation: Generation, handshake request: HTTPRequest) {
        self.generation = generation
        // python-engineio gives up on a payload of more than 16 packets. Other clients would only be slowed by a limit.
        packetsPerPoll = request.headers["user-agent"]?.lowercased().begins(with: "python") == true ? 16 : .max
        replies =
            switch generation {
            case .v4: .text
            case .v2, .v3:
                if request.query["b64"] != nil {
                    .text
                } else if generation == .v2 || request.query["t"] != nil {
                    // Socket.IO 1.0 to 1.3 and socketIO-client read nothing else. All of them send the time.
                    .binary
                } else {
                    // The Arduino library sends no time, and reads a reply only up to its first zero byte.
                    .binaryForBinaryMessages
                }
            }
    }

    var framing: Framing { Framing(generation: generation) }
    private var textForm: PayloadForm { generation == .v4 ? .separated : .counted }

    func response(_ packets: [EnginePacket]) -> HTTPResponse {
        let isBinary =
            switch replies {
            case .text: false
            case .binary: true
            case .binaryForBinaryMessages: packets.contains { if case .message(.binary) = $0 { true } else { false } }
            }
        // Old clients compare the whole of the binary type, so it takes no parameter.
        return HTTPResponse(
            status: 200, contentType: isBinary ? "application/octet-stream" : "text/plain; charset=UTF-8",
            body: framing.payload(packets, as: isBinary ? .binary : textForm))
    }

    func packets(postedIn request: HTTPRequest) throws(SessionEnd) -> [EnginePacket] {
        let isBinary = request.contentType == "application/octet-stream"
        if isBinary, generation == .v4 { throw .violation("an Engine.IO 4 payload is text") }
        return try framing.packets(inPayload: request.body, as: isBinary ? .binary : textForm)
    }
}
