import Crypto
import Net
import Posts
import Text
import Time
import Webhooks

extension WebhookSettings {
    /// A batch stays under the 100 KB that Express reads by default.
    private static var batching: Route.Batching { Route.Batching(events: 100, bytes: 96_000, gathering: 0.25) }

    /// `number` is its place in the file, from 1.
    func route(number: Int, context: PusherContext) -> Route {
        let carrier = URLCarrier(to: target, by: HTTPClient(context.loop)) { events, id in
            // Each attempt has its own time, since Python's SDK rejects one that is five minutes old.
            let body = WebhookEvent.body(of: events, at: context.hub.scheduler.wall)
            let headers: KeyValuePairs = [
                "Content-Type": "application/json", "X-Pusher-Key": context.settings.key,
                "X-Pusher-Signature": context.settings.signingSecret.sign(body).hex, "webhook-id": id,
            ]
            return (headers, body)
        }
        let identity = QueueIdentity(
            place: ["pusher", target.location], subject: ["pusher", channelPrefix] + events.map(\.rawValue).sorted())
        return Route(
            number: number, address: target.origin, identity: identity, limits: limits,
            batching: batches ? Self.batching : nil, carrier: carrier)
    }
}
