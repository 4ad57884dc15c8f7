import Net
import Telemetry
import Text

/// The signed HTTP API, under `/apps/<id>`.
final class APIRoutes: HTTPHandler {
    private let context: PusherContext
    private let publisher: Publisher

    init(_ context: PusherContext, publisher: Publisher) { (self.context, self.publisher) = (context, publisher) }

    func handle(_ exchange: HTTPExchange) -> Bool {
        guard let (appID, route) = exchange.request.path.removing(prefix: "/apps/")?.cut(at: "/") else { return false }
        let call = APICall(exchange: exchange, context: context)
        do throws(APIError) {
            guard appID.isExactly(context.settings.appID) else { throw .notFound("no app has this id") }
            try APIRequest(exchange.request).authenticate(for: context.settings, at: Clock.wall)
            switch route {
            case "events": call.serve(method: "POST", trigger)
            default: throw .notFound("the API has no route '\(route.excerpt)'")
            }
        } catch {
            call.refuse(error)
        }
        return true
    }

    private func trigger(_ call: APICall) throws(APIError) {
        let trigger = try Trigger(parsing: call.request.body, limits: context.settings.limits)
        publisher.publish(trigger.events) { call.answer(.json([:]), if: $0) }
    }
}

extension APIRequest {
    fileprivate init(_ request: HTTPRequest) {
        let query = request.query.fields.map { ($0.name, $0.value) }
        self.init(method: request.method, path: request.path, query: query, body: request.body)
    }
}
