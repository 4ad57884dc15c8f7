import Net

/// The errors of the protocol.
enum RequestError: Error, Equatable {
    case unknownTransport, unknownSession, badHandshakeMethod, badRequest, forbidden, unsupportedVersion
    /// A bad request that no session gets to see, with the cause that the protocol's message does not give.
    case unserved(String)

    var code: Int {
        switch self {
        case .unknownTransport: 0
        case .unknownSession: 1
        case .badHandshakeMethod: 2
        case .badRequest, .unserved: 3
        case .forbidden: 4
        case .unsupportedVersion: 5
        }
    }

    var message: String {
        switch self {
        case .unknownTransport: "Transport unknown"
        case .unknownSession: "Session ID unknown"
        case .badHandshakeMethod: "Bad handshake method"
        case .badRequest, .unserved: "Bad request"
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
        guard request.wantsWebSocket == (transport == "websocket") else {
            throw .unserved("transport=websocket and the header 'Upgrade: websocket' must come together")
        }

        if let sid = request.query["sid"] {
            guard let id = SessionID(sid) else { throw .unknownSession }
            switch (request.method, request.wantsWebSocket) {
            case ("GET", true): self = .upgrade(id)
            case ("GET", false): self = .poll(id)
            case ("POST", false): self = .post(id)
            default: throw .unserved("a session takes GET, and POST while it polls")
            }
        } else {
            guard request.method == "GET" else { throw .badHandshakeMethod }
            guard let generation = request.query["EIO"].flatMap(Generation.init) else { throw .unsupportedVersion }
            guard request.query["j"] == nil else {
                throw .unserved("JSONP is not served, since it would let any page read a session")
            }
            let dialect = Dialect(generation, handshake: request)
            self = request.wantsWebSocket ? .openWebSocket(dialect) : .openPolling(dialect)
        }
    }
}
