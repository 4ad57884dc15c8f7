import Net

/// All that posts need of HTTP, so that a test can stand in for a backend.
package protocol HTTPPoster: AnyObject {
    /// Never answers from within the call.
    func send(_ post: HTTPClient.Post, then done: @escaping (HTTPClient.Answer) -> Void)
}

extension HTTPClient: HTTPPoster {}
