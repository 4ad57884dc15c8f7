import Net
import Text

/// The errors of the protocol, by their codes.
enum RequestError: Int, Error {
    case unknownTransport, unknownSession, badHandshakeMethod, badRequest, forbidden, unsupportedVersion

    var message: String {
        switch self {
        case .unknownTransport: "Transport unknown"
        case .unknownSession: "Session ID unknown"
        case .badHandshakeMethod: "Bad handshake method"
        case .badRequest: "Bad request"
        case .forbidden: "Forbidden"
        case .unsupportedVersion: "Unsupported protocol version"
        }
    }
}

/// What an HTTP request asks of Engine.IO.
enum EngineRequest: Equatable {
    case preflight
    case openPolling(Dialect)
    case openWebSocket(Dialect)
    case poll(SessionID)
    case post(SessionID)
    case upgrade(SessionID)

    init(_ request: HTTPRequest) throws(RequestError) {
        guard request.method != "OPTIONS" else {
            self = .preflight
            return
        }
        let transport = request.query["transport"]
        guard transport == "polling" || transport == "websocket" else { throw .unknownTransport }
        guard request.wantsWebSocket == (transport == "websocket") else { throw .badRequest }

        if let sid = request.query["sid"] {
            guard let id = SessionID(sid) else { throw .unknownSession }
            switch (request.method, request.wantsWebSocket) {
            case ("GET", true): self = .upgrade(id)
            case ("GET", false): self = .poll(id)
            case ("POST", false): self = .post(id)
            default: throw .badRequest
            }
        } else {
            guard request.method == "GET" else { throw .badHandshakeMethod }
            guard let generation = request.query["EIO"].flatMap(Generation.init) else { throw .unsupportedVersion }
            // JSONP, which would let any page read a session whatever CORS says.
            guard request.query["j"] == nil else { throw .badRequest }
            let dialect = Dialect(generation, handshake: request)
            self = request.wantsWebSocket ? .openWebSocket(dialect) : .openPolling(dialect)
        }
    }
}
