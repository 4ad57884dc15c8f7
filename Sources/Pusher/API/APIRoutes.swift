import JSON
import Net
import Signals
import Time

/// The signed HTTP API, under `/apps/<id>`.
final class APIRoutes: HTTPHandler {
    private let context: PusherContext
    private let sender: EventSender

    init(_ context: PusherContext, sender: EventSender) { (self.context, self.sender) = (context, sender) }

    func handle(_ exchange: HTTPExchange) -> Bool {
        let call = APICall(exchange: exchange, context: context)
        let path = context.settings.withoutPrefix(apiPath: exchange.request.path)
        do throws(APIError) {
            guard let route = try APIRoute(path: path, appID: context.settings.appID) else { return false }
            let request = APIRequest(exchange.request)
            try request.authenticate(for: context.settings, at: Clock.wall)
            call.serve(method: route.method) { call throws(APIError) in try serve(route, request, call) }
        } catch {
            call.refuse(error)
        }
        return true
    }

    private func serve(_ route: APIRoute, _ request: APIRequest, _ call: APICall) throws(APIError) {
        let limits = context.settings.limits
        switch route {
        case .events: try publish(Trigger(request.parameters(limits: limits), limits: limits), call)
        case .batchEvents: try publish(Trigger.batch(request.parameters(limits: limits), limits: limits), call)
        case .channels:
            let (prefix, info) = (request["filter_by_prefix"] ?? "", try ChannelAttribute.list(request["info"]))
            call.exchange.respond(.json(try queries().channels(prefix: prefix, info: info)))
        case .channel(let channel):
            call.exchange.respond(.json(try queries().channel(channel, info: ChannelAttribute.list(request["info"]))))
        case .users(let channel): call.exchange.respond(.json(try queries().users(of: channel)))
        case .terminate(let user):
            let event = UserAddress.termination(of: user)
            try call.send(in: .door(event.address), answering: .json([:])) { room, delivery throws(Refusal) in
                try room.send(event, delivery)
            }
        }
    }

    private func publish(_ trigger: Trigger, _ call: APICall) throws(APIError) {
        let channels = trigger.events.map(\.channel)
        let answer = trigger.info.isEmpty ? [:] : try queries().table(of: channels, info: trigger.info)
        sender.send(trigger.events) { call.answer(.json(answer), if: $0) }
    }

    private func publish(_ batch: [Trigger], _ call: APICall) throws(APIError) {
        var answer = JSONObject()
        if batch.contains(where: { !$0.info.isEmpty }) {
            let queries = try queries()
            answer = [
                "batch": batch.flatMap { item in item.events.map { queries.attributes(item.info, of: $0.channel) } }
            ]
        }
        sender.send(batch.flatMap(\.events)) { [answer] in call.answer(.json(answer), if: $0) }
    }

    private func queries() throws(APIError) -> ChannelQueries { try ChannelQueries(context) }
}

extension APIRequest {
    fileprivate init(_ request: HTTPRequest) {
        let query = request.query.fields.map { ($0.name, $0.value) }
        self.init(method: request.method, path: request.path, query: query, body: request.body)
    }
}
