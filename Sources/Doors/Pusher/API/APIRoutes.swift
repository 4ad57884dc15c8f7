import Doors
import JSON
import Net
import Signals
import Time

/// The signed HTTP API, under `/apps/<id>`.
final class APIRoutes: HTTPHandler {
    private let context: PusherContext
    private let sender: EventSender

    init(_ context: PusherContext, sender: EventSender) {
        self.context = context
        self.sender = sender
    }

    func handle(_ exchange: HTTPExchange) -> Bool {
        let call = APICall(exchange: exchange, context: context)
        let path = context.settings.withoutPrefix(apiPath: exchange.request.path)
        do throws(APIError) {
            guard let route = try APIRoute(path: path, appID: context.settings.appID) else { return false }
            let request = APIRequest(exchange.request)
            try request.authenticate(for: context.settings, from: Caller(exchange), at: Clock.wall)
            call.serve(method: route.method) { call throws(APIError) in try serve(route, request, call) }
        } catch {
            call.refuse(error)
        }
        return true
    }

    private func serve(_ route: APIRoute, _ request: APIRequest, _ call: APICall) throws(APIError) {
        let limits = context.settings.limits
        switch route {
        case .events: publish(try Trigger(request.parameters(limits: limits), limits: limits), call)
        case .batchEvents: publish(try Trigger.batch(request.parameters(limits: limits), limits: limits), call)
        case .channels:
            let prefix = request["filter_by_prefix"] ?? ""
            let info = try ChannelAttribute.list(request["info"])
            try ChannelQueries.checkListing(prefix: prefix, info: info)
            call.read([.subscriberCounts(.pusher)]) { [queries] in
                let channels = queries.occupiedChannels(prefix: prefix)
                call.read(info.contains(.userCount) ? channels.compactMap(queries.rosterScope) : []) {
                    call.exchange.respond(.json(queries.table(of: channels, info: info)))
                }
            }
        case .channel(let channel):
            let info = try ChannelAttribute.list(request["info"])
            try ChannelQueries.check(info, fit: channel)
            call.read([.address(channel.address)] + queries.scopes(for: info, of: channel)) { [queries] in
                call.exchange.respond(.json(queries.channel(channel, info: info)))
            }
        case .users(let channel):
            guard let roster = queries.rosterScope(of: channel) else {
                throw .badRequest("only a presence channel has users")
            }
            call.read([roster]) { [queries] in call.exchange.respond(.json(queries.users(of: channel))) }
        case .terminate(let user):
            let event = UserAddress.termination(of: user)
            try call.send(in: .door(event.address), answering: .json([:])) { room, delivery throws(Refusal) in
                try room.send(event, delivery)
            }
        }
    }

    private func publish(_ trigger: Trigger, _ call: APICall) {
        publish([trigger], call) { [queries] in queries.table(of: trigger.events.map(\.channel), info: trigger.info) }
    }

    private func publish(_ batch: [Trigger], _ call: APICall) {
        publish(batch, call) { [queries] in
            ["batch": batch.flatMap { item in item.events.map { queries.attributes(item.info, of: $0.channel) } }]
        }
    }

    /// `attributes` is the answer if any was asked for, as things were just before.
    private func publish(_ triggers: [Trigger], _ call: APICall, attributes: @escaping () -> JSONObject) {
        let events = triggers.flatMap(\.events)
        guard triggers.contains(where: { !$0.info.isEmpty }) else {
            return send(events, answering: call, with: [:])
        }
        let scopes = triggers.flatMap { item in item.events.flatMap { queries.scopes(for: item.info, of: $0.channel) } }
        call.read(scopes) { [self] in send(events, answering: call, with: attributes()) }
    }

    private func send(_ events: [ChannelEvent], answering call: APICall, with attributes: JSONObject) {
        sender.send(events) { result in
            switch result {
            case .failure(let reason): call.refuse(APIError(reason))
            case .success(let dropped):
                var answer = attributes
                if !dropped.isEmpty { answer["dropped"] = dropped.json }
                call.exchange.respond(.json(answer))
            }
        }
    }

    private var queries: ChannelQueries { ChannelQueries(context: context) }
}

extension APIRequest {
    fileprivate init(_ request: HTTPRequest) {
        let query = request.query.fields.map { ($0.name, $0.value) }
        self.init(method: request.method, path: request.path, query: query, body: request.body)
    }
}
