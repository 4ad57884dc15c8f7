import Crypto
import Net
import Telemetry
import Text
import Time

/// Posts to one receiver what its queue decides.
final class WebhookReceiver {
    let settings: WebhookSettings

    private let context: PusherContext
    private let client: HTTPClient
    private let label: String
    private let delivered, overflowed, abandoned, failures: Counter
    private var queue: WebhookQueue
    private lazy var timer = Timer(context.loop) { [unowned self] in advance() }

    /// `number` is its place in the file, from 1.
    init(_ settings: WebhookSettings, number: Int, context: PusherContext, metrics: Metrics) {
        (self.settings, self.context, client) = (settings, context, HTTPClient(context.loop))
        label = "webhook receiver \(number) (\(settings.origin))"
        queue = WebhookQueue(limit: settings.queueLimit, batches: settings.batches)

        func events(_ outcome: String) -> Counter {
            metrics.counter(
                "pusher_webhook_events", "Webhook events, by what became of them.",
                ["receiver": "\(number)", "outcome": outcome])
        }
        (delivered, overflowed, abandoned) = (events("delivered"), events("overflowed"), events("abandoned"))
        let labels: Metrics.Labels = ["receiver": "\(number)"]
        failures = metrics.counter("pusher_webhook_failures", "Webhook requests that got no 2xx answer.", labels)
        metrics.gauge("pusher_webhook_queue", "Webhook events not yet delivered.", labels) { [weak self] in
            self?.queue.count ?? 0
        }
    }

    func send(_ event: WebhookEvent) {
        guard settings.wants(event.kind, on: event.channel) else { return }
        guard queue.add(event.encoded, at: context.loop.now) else {
            overflowed.add()
            return context.log.warning(
                "pusher: dropped a \(event.kind.rawValue), since the queue of \(label) is full at \(queue.count)")
        }
        advance()
    }

    var hasUnsent: Bool { queue.count > 0 }

    func shutDown() {
        guard queue.count > 0 else { return }
        context.log.warning("pusher: stopping while \(queue.count) events wait for \(label)")
    }

    private func advance() {
        switch queue.nextStep(at: context.loop.now) {
        case .post(let events): post(events)
        case .wait(let time): timer.start(after: time - context.loop.now)
        case nil: break
        }
    }

    private func post(_ events: [Bytes]) {
        // Each attempt has its own time, since Python's SDK rejects one that is five minutes old.
        let body = WebhookEvent.body(of: events, at: Clock.wall)
        let headers: KeyValuePairs = [
            "Content-Type": "application/json", "X-Pusher-Key": context.settings.key,
            "X-Pusher-Signature": context.settings.secret.sign(body).hex,
        ]
        var post = HTTPClient.Post(url: settings.url.revealed, headers: headers, body: body)
        (post.timeout, post.authority) = (settings.timeout, settings.authority)
        client.send(post) { [weak self] in self?.answered($0) }
    }

    private func answered(_ answer: HTTPClient.Answer) {
        switch answer {
        case .success(let response) where (200..<300).contains(response.status): delivered.add(queue.succeeded())
        case .success(let response): failed("it answered \(response.status)")
        case .failure(let problem): failed(problem.description)
        }
        advance()
    }

    private func failed(_ cause: String) {
        failures.add()
        switch queue.failed(at: context.loop.now) {
        case .retry(let pause):
            context.log.warning("pusher: trying \(label) again in \(Int(pause.rounded(.up))) s: \(cause)")
        case .giveUp(let count):
            abandoned.add(count)
            context.log.error("pusher: gave up on \(count) events for \(label) after five minutes: \(cause)")
        }
    }
}
