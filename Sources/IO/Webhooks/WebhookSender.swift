import Crypto
import Net
import Telemetry
import Text
import Time

/// Posts to one receiver what its queue decides. Its owner says what a request looks like.
package final class WebhookSender {
    /// Makes each attempt afresh. `id` is the same for every attempt at the same events.
    package typealias Composer = (_ events: [Bytes], _ id: String) -> (
        headers: KeyValuePairs<String, String>, body: Bytes
    )

    package struct Counts {
        package fileprivate(set) var delivered = 0
        package fileprivate(set) var overflowed = 0
        package fileprivate(set) var abandoned = 0
        /// Of requests, where the others are of events.
        package fileprivate(set) var failures = 0
    }

    package var target: WebhookTarget { didSet { queue.limit = target.queueLimit } }
    /// What the log calls the receiver, beside its origin.
    package var name: String
    package var compose: Composer
    package private(set) var counts = Counts()

    /// What each line of the log begins with.
    private let part: String
    private let loop: EventLoop
    private let log: Log
    private let client: HTTPClient
    private var queue: WebhookQueue
    private var requestID: String?
    private lazy var timer = Timer(loop) { [unowned self] in advance() }

    package init(
        to target: WebhookTarget, called name: String, of part: String, batches: Bool, loop: EventLoop, log: Log,
        compose: @escaping Composer
    ) {
        self.target = target
        self.name = name
        self.part = part
        self.loop = loop
        self.log = log
        self.compose = compose
        client = HTTPClient(loop)
        queue = WebhookQueue(limit: target.queueLimit, batches: batches)
    }

    package var unsentCount: Int { queue.count }

    private var label: String { "\(name) (\(target.origin))" }

    /// `kind` is for the log, should there be no room for it.
    package func send(_ event: Bytes, kind: String) {
        guard queue.add(event, at: loop.now) else {
            counts.overflowed += 1
            log.warning("\(part): dropped a \(kind), since the queue of \(label) is full at \(queue.count)")
            return
        }
        advance()
    }

    /// For a gateway that will soon be gone, and cannot sit out a long pause.
    package func hurry() {
        queue.hurry()
        advance()
    }

    /// `occasion` is what is being done, such as "stopping".
    package func reportUnsent(while occasion: String) {
        guard queue.count > 0 else { return }
        log.warning("\(part): \(occasion) while \(queue.count) events wait for \(label)")
    }

    /// The families `<name>_events`, `<name>_failures` and `<name>_queue`, with one label.
    package func addMetrics(named name: String, label: String, _ value: String, to metrics: Metrics) {
        let outcomes: KeyValuePairs<String, KeyPath<Counts, Int>> = [
            "delivered": \.delivered, "overflowed": \.overflowed, "abandoned": \.abandoned,
        ]
        for (outcome, count) in outcomes {
            let labels: Metrics.Labels = [label: value, "outcome": outcome]
            metrics.counter(name + "_events", "Webhook events, by what became of them.", labels) { [weak self] in
                self?.counts[keyPath: count] ?? 0
            }
        }
        metrics.counter(name + "_failures", "Webhook requests that got no 2xx answer.", [label: value]) { [weak self] in
            self?.counts.failures ?? 0
        }
        metrics.gauge(name + "_queue", "Webhook events not yet delivered.", [label: value]) { [weak self] in
            self?.queue.count ?? 0
        }
    }

    private func advance() {
        switch queue.nextStep(at: loop.now) {
        case .post(let events): post(events)
        case .wait(let time): timer.start(after: time - loop.now)
        case nil: break
        }
    }

    private func post(_ events: [Bytes]) {
        let id = requestID ?? randomBytes(16).hex
        requestID = id
        let request = compose(events, id)
        var post = HTTPClient.Post(url: target.url.revealed, headers: request.headers, body: request.body)
        post.timeout = target.timeout
        post.authority = target.authority
        client.send(post) { [weak self] in self?.answered($0) }
    }

    private func answered(_ answer: HTTPClient.Answer) {
        switch answer {
        case .success(let response) where (200..<300).contains(response.status):
            counts.delivered += queue.succeeded()
            requestID = nil
        case .success(let response): failed("it answered \(response.status)")
        case .failure(let problem): failed(problem.description)
        }
        advance()
    }

    private func failed(_ cause: String) {
        counts.failures += 1
        switch queue.failed(at: loop.now) {
        case .retry(let pause):
            log.warning("\(part): trying \(label) again in \(Int(pause.rounded(.up))) s: \(cause)")
        case .giveUp(let count):
            counts.abandoned += count
            requestID = nil
            log.error("\(part): gave up on \(count) events for \(label) after five minutes: \(cause)")
        }
    }
}
