import Net
import Text
import Time
import Webhooks

/// Posts to a URL, one request at a time. Its owner says what a request looks like.
package final class URLCarrier: Carrier {
    /// Makes each attempt afresh.
    package typealias Composer = (_ bodies: [Bytes], _ id: String) -> (
        headers: KeyValuePairs<String, String>, body: Bytes
    )

    package let window = 1
    private let target: WebhookTarget
    private let poster: any HTTPPoster
    private let compose: Composer

    package init(to target: WebhookTarget, by poster: any HTTPPoster, compose: @escaping Composer) {
        self.target = target
        self.poster = poster
        self.compose = compose
    }

    package func carry(_ bodies: [Bytes], id: String, then done: @escaping (CarrierOutcome) -> Void) {
        let request = compose(bodies, id)
        var post = HTTPClient.Post(url: target.url.revealed, headers: request.headers, body: request.body)
        post.timeout = target.timeout
        post.authority = target.authority
        // The request holds on to us, so that it is answered even if a reload replaces this carrier.
        poster.send(post) { [self] in done(outcome(of: $0)) }
    }

    private func outcome(of answer: HTTPClient.Answer) -> CarrierOutcome {
        switch answer {
        case .failure(let problem): return .failed(problem.description)
        case .success(let response):
            let cause = "it answered \(response.status)"
            switch response.status {
            case 200..<300: return .delivered
            case 400, 413, 422: return .rejected(cause)
            case 410: return .gone
            default:
                let delay = response.headers.first { $0.name == "Retry-After" }
                return .failed(cause, retryAfter: delay.flatMap { Seconds($0.value) })
            }
        }
    }
}
