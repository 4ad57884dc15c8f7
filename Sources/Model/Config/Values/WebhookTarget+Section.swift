import Crypto
import Webhooks

extension WebhookTarget {
    /// Reads `ca` and `timeout`, for their problems even where there is no `url`.
    package init?(_ url: WebhookTarget?, with section: Section) {
        let authority = section.live.value("ca", .file)
        let timeout = section.live.value("timeout", .duration(0.1...300))
        guard let url else { return nil }
        self = url
        self.authority = authority
        self.timeout = timeout ?? self.timeout
    }
}

extension QueueLimits {
    package init(_ section: Section) {
        self.init()
        section.live.set(&retry, "retry", .duration(1...31_536_000))
        section.live.set(&count, "queue", .count)
    }
}

extension ValueType<WebhookTarget> {
    /// Read as a secret, so that no complaint quotes it.
    package static var webhookURL: Self {
        ValueType<Secret>.foreignSecret.map { url throws(Complaint) in
            guard let target = WebhookTarget(url: url) else {
                throw Complaint("is not an HTTP URL", "Give one such as https://example.com/hooks, in ASCII.")
            }
            return target
        }
    }
}
