import JSON
import Net

extension HTTPExchange {
    /// With the headers that let the page that asked read it, errors included.
    func answer(_ response: HTTPResponse) {
        var response = response.adding("Cache-Control", "no-store").adding("Vary", "Origin")
        if let origin = request.headers["origin"] {
            // Browsers reject `*` when a request has credentials.
            response.add("Access-Control-Allow-Origin", origin)
            response.add("Access-Control-Allow-Credentials", "true")
        }
        respond(response)
    }

    func answerPreflight() {
        var response = HTTPResponse(status: 204).adding("Access-Control-Allow-Methods", "GET, POST")
        response.add(
            "Access-Control-Allow-Headers", request.headers["access-control-request-headers"] ?? "content-type")
        response.add("Access-Control-Max-Age", "7200")
        answer(response)
    }

    func refuse(_ error: RequestError, because reason: String?) {
        let body: JSONObject = ["code": error.code, "message": error.message, "reason": reason]
        guard error == .forbidden else { return answer(.json(body, status: 400)) }
        respond(.json(body, status: 403).adding("Cache-Control", "no-store").adding("Vary", "Origin"))
    }

    /// A client that offers a subprotocol hangs up unless one is chosen, though none changes anything here.
    func acceptWebSocket(into fanout: Fanout) -> WebSocket? {
        upgrade(into: fanout, subprotocol: request.headers.list("sec-websocket-protocol").first)
    }
}
