import Crypto
import Testing
import Text
import Time

@testable import Webhooks

@Suite("What waits for a webhook receiver") struct WebhookQueueTests {
    private func queue(of events: [Bytes], limit: Int = 1000, batches: Bool = false) -> WebhookQueue {
        var queue = WebhookQueue(limit: limit, batches: batches)
        for event in events { _ = queue.add(event, at: 0) }
        return queue
    }

    @Test("In a hurry, a long pause ends at once and the next is a second")
    func hurry() {
        var queue = queue(of: [[1]])
        for now in [0.0, 1, 3, 7] {
            _ = queue.nextStep(at: now)
            _ = queue.failed(at: now)
        }
        #expect(queue.nextStep(at: 8) == .wait(until: 15))
        queue.hurry()
        for now in [8.0, 9] {
            #expect(queue.nextStep(at: now) == .post([[1]]))
            #expect(queue.failed(at: now) == .retry(after: 1))
        }
    }

    @Test("Events go one at a time, and a failed one holds back the next")
    func order() {
        var queue = queue(of: [[1], [2]])
        #expect(queue.nextStep(at: 0) == .post([[1]]))
        #expect(queue.nextStep(at: 0) == nil)
        #expect(queue.failed(at: 0) == .retry(after: 1))
        #expect(queue.nextStep(at: 0.5) == .wait(until: 1))
        #expect(queue.nextStep(at: 1) == .post([[1]]))
        #expect(queue.succeeded() == 1)
        #expect(queue.nextStep(at: 1) == .post([[2]]))
    }

    @Test("Pauses double for five minutes, and an event that waited that long still gets one attempt")
    func patience() {
        var queue = queue(of: [[1], [2]])
        var pauses: [Seconds] = []
        while queue.nextStep(at: pauses.reduce(0, +)) == .post([[1]]),
            case .retry(let pause) = queue.failed(at: pauses.reduce(0, +))
        {
            pauses.append(pause)
        }
        #expect(pauses == [1, 2, 4, 8, 16, 32, 60, 60, 60, 57])
        #expect(queue.nextStep(at: 300) == .post([[2]]))
        #expect(queue.failed(at: 300) == .giveUp(events: 1))
        #expect(queue.count == 0)
    }

    @Test("A batch gathers for a moment, is bounded, and is repeated as it was")
    func batches() {
        let large = Bytes(repeating: 0, count: 200_000)
        var queue = queue(of: Array(repeating: [1], count: 101) + [large, [2]], batches: true)
        #expect(queue.nextStep(at: 0) == .wait(until: 0.25))
        for batch in [Array(repeating: [1], count: 100), [[1]], [large], [[2]]] {
            #expect(queue.nextStep(at: 1) == .post(batch))
            if batch != [[2]] { #expect(queue.succeeded() == batch.count) }
        }
        _ = (queue.failed(at: 1), queue.add([3], at: 1))
        #expect(queue.nextStep(at: 2) == .post([[2]]))
    }

    @Test("A full queue drops the newest")
    func overflow() {
        #expect(queue(of: [[1], [2], [3]], limit: 2).count == 2)
        #expect(queue(of: Array(repeating: Bytes(repeating: 0, count: 1 << 20), count: 40)).count == 32)
    }

    @Test(
        "Only the origin of a URL can be shown",
        arguments: [
            ("https://ana:word@example.com/a?b#c", "https://example.com:443"), ("http://[::1]:81#c", "http://[::1]:81"),
            ("mqtt://example.com", nil), ("example.com/hook", nil), ("http://example.com/a b", nil), ("http://", nil),
        ])
    func origins(url: String, origin: String?) { #expect(WebhookTarget(url: Secret(url))?.origin == origin) }
}
