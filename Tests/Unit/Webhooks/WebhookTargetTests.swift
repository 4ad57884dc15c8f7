import Crypto
import Testing
import Webhooks

@Suite("Where posts go") struct WebhookTargetTests {
    @Test(
        "Only the origin of a URL can be shown",
        arguments: [
            ("https://ana:word@example.com/a?b#c", "https://example.com:443"), ("http://[::1]:81#c", "http://[::1]:81"),
            ("mqtt://example.com", nil), ("example.com/hook", nil), ("http://example.com/a b", nil), ("http://", nil),
        ])
    func origins(url: String, origin: String?) { #expect(WebhookTarget(url: Secret(url))?.origin == origin) }

    @Test("What a queue is known by leaves out the login")
    func location() {
        #expect(
            WebhookTarget(url: Secret("https://ana:word@example.com/a?b"))?.location == "https://example.com:443/a?b")
    }
}
