import Crypto
import Telemetry
import Text
import Time
import Webhooks

/// One of the app's backends, which gets the events that it wants in Pusher's form.
struct WebhookReceiver {
    let settings: WebhookSettings
    private let sender: WebhookSender

    /// `number` is its place in the file, from 1.
    init(_ settings: WebhookSettings, number: Int, context: PusherContext, metrics: Metrics) {
        self.settings = settings
        sender = WebhookSender(
            to: settings.target, called: "webhook receiver \(number)", of: "pusher", batches: settings.batches,
            loop: context.loop, log: context.log
        ) { events, _ in
            // Each attempt has its own time, since Python's SDK rejects one that is five minutes old.
            let body = WebhookEvent.body(of: events, at: Clock.wall)
            let headers: KeyValuePairs = [
                "Content-Type": "application/json", "X-Pusher-Key": context.settings.key,
                "X-Pusher-Signature": context.settings.signingSecret.sign(body).hex,
            ]
            return (headers, body)
        }
        sender.addMetrics(named: "pusher_webhook", label: "receiver", "\(number)", to: metrics)
    }

    var hasUnsent: Bool { sender.unsentCount > 0 }

    func send(_ event: WebhookEvent) {
        if settings.wants(event.kind, on: event.channel) { sender.send(event.encoded, kind: event.kind.rawValue) }
    }

    func hurry() { sender.hurry() }

    func shutDown() { sender.reportUnsent(while: "stopping") }
}
