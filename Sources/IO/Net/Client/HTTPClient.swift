import CCurl
import Text
import Time

/// Outgoing HTTP and HTTPS, by libcurl on our loop. It follows no redirects, and keeps connections for reuse.
///
/// It sends all that it is given at once, so its owner bounds how many requests are under way.
package final class HTTPClient {
    package struct Post {
        package var url: String
        package var headers: KeyValuePairs<String, String>
        package var body: Bytes
        package var timeout: Seconds = 10
        /// The path of a CA file to trust in place of the system's.
        package var authority: String?

        package init(url: String, headers: KeyValuePairs<String, String>, body: Bytes) {
            self.url = url
            self.headers = headers
            self.body = body
        }
    }

    package typealias Answer = Result<HTTPResponse, NetProblem>

    private final class Transfer {
        let easy: UnsafeMutableRawPointer
        let done: (Answer) -> Void
        var headers: UnsafeMutablePointer<curl_slist>?
        var received = Bytes()
        var bodyLimit = 65_536
        var needsWholeBody = false

        init(easy: UnsafeMutableRawPointer, done: @escaping (Answer) -> Void) {
            self.easy = easy
            self.done = done
        }

        deinit {
            curl_easy_cleanup(easy)
            curl_slist_free_all(headers)
        }

        /// Of its headers it has only `Retry-After`, in seconds.
        private var response: HTTPResponse {
            let response = HTTPResponse(status: curl_response_status(easy), body: received)
            let delay = curl_retry_after(easy)
            return delay > 0 ? response.adding("Retry-After", "\(delay)") : response
        }

        func answer(after result: CURLcode) -> Answer {
            switch result {
            case CURLE_OK: .success(response)
            case CURLE_WRITE_ERROR: .failure(NetProblem("the answer is over \(bodyLimit) bytes"))
            default: .failure(NetProblem(String(cString: curl_easy_strerror(result))))
            }
        }
    }

    private static var hasSystemCAFile: Bool { curl_version_info(CURLVERSION_SEVENTH)?.pointee.cainfo != nil }

    private let loop: EventLoop
    private let multi = curl_multi_init()
    private var transfers: [UnsafeMutableRawPointer: Transfer] = [:]
    private var watchers: [Int32: [DescriptorWatcher]] = [:]
    private lazy var timer = Timer(loop) { [unowned self] in advance(CURL_SOCKET_TIMEOUT, 0) }

    package init(_ loop: EventLoop) {
        self.loop = loop
        let watch: curl_socket_callback = { _, descriptor, interest, context, _ in
            HTTPClient.client(context)?.watch(descriptor, for: interest)
            return 0
        }
        let setTimer: curl_multi_timer_callback = { _, milliseconds, context in
            guard let timer = HTTPClient.client(context)?.timer else { return 0 }
            if milliseconds < 0 { timer.stop() } else { timer.start(after: Double(milliseconds) / 1000) }
            return 0
        }
        curl_set_loop(multi, watch, setTimer, Unmanaged.passUnretained(self).toOpaque())
    }

    deinit {
        curl_set_loop(multi, nil, nil, nil)
        watchers = [:]
        for easy in transfers.keys { curl_multi_remove_handle(multi, easy) }
        transfers = [:]
        curl_multi_cleanup(multi)
    }

    /// Never answers from within the call, nor after the client is gone. The answer's body is cut off at 64 KiB.
    package func send(_ post: Post, then done: @escaping (Answer) -> Void) {
        start(post.url, timeout: post.timeout, authority: post.authority, then: done) { transfer in
            // An empty Expect keeps libcurl from waiting a second for a 100 that many servers never send.
            for line in post.headers.map({ "\($0): \($1)" }) + ["Expect:"] {
                transfer.headers = curl_slist_append(transfer.headers, line)
            }
            curl_set_pointer(transfer.easy, CURLOPT_HTTPHEADER, transfer.headers)
            curl_set_number(transfer.easy, CURLOPT_POSTFIELDSIZE, post.body.count)
            curl_set_pointer(transfer.easy, CURLOPT_COPYPOSTFIELDS, post.body + [0])
        }
    }

    /// Never answers from within the call, nor after the client is gone. A body of over `limit` bytes is a failure.
    package func get(
        _ url: Endpoint, limit: Int, timeout: Seconds, authority: String?, then done: @escaping (Answer) -> Void
    ) {
        start(url.description + url.target, timeout: timeout, authority: authority, then: done) { transfer in
            transfer.bodyLimit = limit
            transfer.needsWholeBody = true
            // A proxy that the environment names would carry the request off this machine.
            if url.isLoopback { curl_set_pointer(transfer.easy, CURLOPT_PROXY, "") }
            // Reading the system's CA file holds up the loop, and libcurl keeps what it read only if it has no directory.
            if Self.hasSystemCAFile { curl_set_pointer(transfer.easy, CURLOPT_CAPATH, nil) }
        }
    }

    private func start(
        _ url: String, timeout: Seconds, authority: String?, then done: @escaping (Answer) -> Void,
        prepare: (Transfer) -> Void
    ) {
        guard let easy = curl_easy_init() else {
            return loop.atEndOfTurn { done(.failure(NetProblem("out of memory"))) }
        }
        let transfer = Transfer(easy: easy, done: done)
        prepare(transfer)
        curl_set_pointer(easy, CURLOPT_URL, url)
        curl_set_pointer(easy, CURLOPT_USERAGENT, "gangway")
        curl_set_number(easy, CURLOPT_TIMEOUT_MS, Int(timeout * 1000))
        curl_set_number(easy, CURLOPT_NOSIGNAL, 1)
        // Otherwise giving up on a slow name look-up waits for its thread.
        curl_set_number(easy, CURLOPT_QUICK_EXIT, 1)
        if let authority {
            curl_set_pointer(easy, CURLOPT_CAINFO, authority)
            // Or the system's directory of authorities would still be trusted.
            curl_set_pointer(easy, CURLOPT_CAPATH, nil)
        }
        let write: curl_write_callback = { bytes, _, count, context in
            guard let transfer = context.map({ Unmanaged<Transfer>.fromOpaque($0).takeUnretainedValue() }) else {
                return 0
            }
            let room = transfer.bodyLimit - transfer.received.count
            if count > room && transfer.needsWholeBody { return 0 }
            transfer.received += UnsafeRawBufferPointer(start: bytes, count: count).prefix(room)
            return count
        }
        curl_set_writer(easy, write, Unmanaged.passUnretained(transfer).toOpaque())
        transfers[easy] = transfer
        curl_multi_add_handle(multi, easy)
    }

    private static func client(_ context: UnsafeMutableRawPointer?) -> HTTPClient? {
        context.map { Unmanaged<HTTPClient>.fromOpaque($0).takeUnretainedValue() }
    }

    private func watch(_ descriptor: Int32, for interest: Int32) {
        for watcher in watchers.removeValue(forKey: descriptor) ?? [] { watcher.stop() }
        guard interest != CURL_POLL_REMOVE else { return }
        let kinds = [
            (CURL_POLL_IN, DescriptorWatcher.Readiness.readable, CURL_CSELECT_IN),
            (CURL_POLL_OUT, .writable, CURL_CSELECT_OUT),
        ]
        for (bit, readiness, event) in kinds where interest & bit != 0 {
            let watcher = DescriptorWatcher(loop, descriptor: descriptor, until: readiness, for: .outgoingHTTP) {
                [unowned self] in
                advance(descriptor, event)
            }
            watcher.start()
            watchers[descriptor, default: []].append(watcher)
        }
    }

    private func advance(_ descriptor: Int32, _ event: Int32) {
        var count: Int32 = 0
        curl_multi_socket_action(multi, descriptor, event, &count)
        while let message = curl_multi_info_read(multi, &count)?.pointee {
            guard let easy = message.easy_handle, let transfer = transfers.removeValue(forKey: easy) else { continue }
            curl_multi_remove_handle(multi, easy)
            let answer = transfer.answer(after: message.data.result)
            loop.atEndOfTurn { [weak self] in if self != nil { transfer.done(answer) } }
        }
    }
}
