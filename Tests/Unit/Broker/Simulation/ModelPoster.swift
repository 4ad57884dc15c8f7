import Net
import Time
import Webhooks

/// A gateway's way to a URL. The backend has each request at once, and its answer comes at the end of the turn.
final class ModelPoster: HTTPPoster {
    private let scheduler: any Scheduler
    private let backend: (HTTPClient.Post) -> HTTPResponse

    init(on scheduler: any Scheduler, to backend: @escaping (HTTPClient.Post) -> HTTPResponse) {
        self.scheduler = scheduler
        self.backend = backend
    }

    func send(_ post: HTTPClient.Post, then done: @escaping (HTTPClient.Answer) -> Void) {
        let response = backend(post)
        scheduler.atEndOfTurn { done(.success(response)) }
    }
}
