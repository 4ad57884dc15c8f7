import Net
import Rooms
import Signals
import Text

/// An HTTP request that the door has taken, and the ways to answer it.
struct APICall {
    let exchange: HTTPExchange
    let context: PusherContext

    var request: HTTPRequest { exchange.request }

    /// Runs a route, and answers with its error if it throws.
    func serve(method: String, _ route: (APICall) throws(APIError) -> Void) {
        guard request.method == method || (request.method, method) == ("HEAD", "GET") else {
            return exchange.respond(.text("this address takes only \(method)\n", status: 405).adding("Allow", method))
        }
        do { try route(self) } catch { refuse(error) }
    }

    /// Answers with the response if the broker has acknowledged what the request published.
    func answer(_ response: @autoclosure () -> HTTPResponse, if published: Result<Void, Refusal>) {
        switch published {
        case .success: exchange.respond(response())
        case .failure(let reason): refuse(APIError(reason))
        }
    }

    /// Goes on once the scopes have loaded. Without them it refuses, since "nobody is there" would be believed.
    func read(_ scopes: [Scope], then proceed: @escaping () -> Void) {
        context.hub.read(scopes) { isCurrent in
            isCurrent ? proceed() : refuse(.unloaded)
        }
    }

    /// Sends something in a room, and answers once the broker has it.
    func send(
        in place: Place, answering response: @autoclosure @escaping () -> HTTPResponse,
        _ body: (RoomHandle, Delivery) throws(Refusal) -> Void
    ) throws(APIError) {
        do throws(Refusal) {
            try context.hub.visit(place, as: .pusher) { room throws(Refusal) in
                try body(room, .confirmed { answer(response(), if: $0) })
            }
        } catch {
            throw APIError(error)
        }
    }

    func refuse(_ error: APIError) {
        context.refusedRequests.add()
        context.log.info("pusher: refused \(request.path.excerpt) from \(exchange.client.ip): \(error.message)")
        let response = HTTPResponse.text(error.message + "\n", status: error.status)
        exchange.respond(error.status == 429 ? response.adding("Retry-After", "1") : response)
    }
}

extension APIError {
    static var unloaded: Self { .unavailable("this gateway has not got the state from the broker") }
}
