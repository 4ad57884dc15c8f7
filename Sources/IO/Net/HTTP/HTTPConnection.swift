import Text

/// One client's requests, answered one at a time and in order.
final class HTTPConnection {
    private enum State {
        case idle, readingHead, readingBody
        case answering(HTTPExchange, keepsAlive: Bool)
        case finished
    }

    let stream: Stream
    /// Tells it from every other connection that the process has had.
    let number: Int
    private let route: (HTTPExchange) -> Void
    private let parser: HTTPParser
    private var state = State.idle
    /// Bytes that came behind a request that is still being answered.
    private var input = ArraySlice<UInt8>()
    private var isParsing = false
    private lazy var timer = Timer(stream.network.loop) { [unowned self] in timedOut() }

    private var limits: NetLimits { stream.network.limits }

    init(_ stream: Stream, route: @escaping (HTTPExchange) -> Void) {
        self.stream = stream
        self.route = route
        parser = HTTPParser(limits: stream.network.limits)
        number = stream.network.nextConnectionNumber()
        stream.delegate = self
        timer.start(after: limits.headerTime)
    }

    func respond(_ response: HTTPResponse, includingBody: Bool) {
        guard case .answering(_, let keepsAlive) = state else { return }
        guard keepsAlive else { return close(with: response, includingBody: includingBody) }
        stream.write(response.encoded(includingBody: includingBody))
        state = .idle
        accountForInput()
        timer.start(after: limits.idleTime)
        // Not now: the handler that is answering must not be given another request meanwhile.
        if !input.isEmpty && !isParsing { stream.network.loop.atEndOfTurn(parse) }
    }

    func upgrade(with response: HTTPResponse, into fanout: Fanout) -> WebSocket? {
        let early = Bytes(input)
        guard handOver(to: fanout, after: response.encoded()) else { return nil }
        let socket = WebSocket(stream, isClient: false)
        if !early.isEmpty { stream.network.loop.atEndOfTurn { socket.streamReceived(early[...]) } }
        return socket
    }

    func open(_ response: HTTPResponse, in fanout: Fanout) -> OpenResponse? {
        let head = response.adding("Connection", "close").encoded(statingLength: false)
        return handOver(to: fanout, after: head) ? OpenResponse(stream) : nil
    }

    private func handOver(to fanout: Fanout, after head: Bytes) -> Bool {
        guard stream.isOpen else { return false }
        state = .finished
        stream.move(to: fanout)
        stream.write(head)
        input = []
        accountForInput()
        return true
    }

    private func parse() {
        isParsing = true
        defer {
            isParsing = false
            if input.isEmpty { input = [] }
            accountForInput()
        }
        while !input.isEmpty, stream.isOpen {
            switch state {
            case .answering, .finished: return
            case .idle:
                state = .readingHead
                timer.start(after: limits.headerTime)
            case .readingHead, .readingBody: if let event = parser.next(from: &input) { act(on: event) }
            }
        }
    }

    /// A request that waits for its answer, as a poll does, still has its body.
    private func accountForInput() {
        guard !isParsing else { return }
        let bytes =
            switch state {
            case .finished: 0
            case .answering(let exchange, _): input.count + exchange.request.body.count
            case .idle, .readingHead, .readingBody: input.count + parser.heldBytes
            }
        stream.network.partialInput.set(bytes, for: self)
    }

    private func act(on event: HTTPParser.Event) {
        switch event {
        case .head(let expectsContinue):
            state = .readingBody
            timer.start(after: limits.bodyTime)
            if expectsContinue { stream.write(HTTPResponse(status: 100).encoded()) }
        case .request(let request, let keepsAlive):
            let exchange = HTTPExchange(request, on: self)
            state = .answering(exchange, keepsAlive: keepsAlive)
            timer.stop()
            route(exchange)
        case .failed(let status, let reason): close(with: .text(reason + "\n", status: status))
        case .response: stream.close()
        }
    }

    private func timedOut() {
        switch state {
        case .readingHead: close(with: .text("the headers must arrive within \(limits.headerTime) s\n", status: 408))
        case .readingBody: close(with: .text("the body must arrive within \(limits.bodyTime) s\n", status: 408))
        case .idle where stream.isBehind: stream.close()
        case .idle, .answering, .finished: stream.abort(nil)
        }
    }

    private func close(with response: HTTPResponse, includingBody: Bool = true) {
        state = .finished
        stream.write(response.adding("Connection", "close").encoded(includingBody: includingBody))
        stream.close()
    }
}

extension HTTPConnection: StreamDelegate {
    func streamReceived(_ bytes: ArraySlice<UInt8>) {
        input += bytes
        parse()
        if input.count > limits.headerSize + max(limits.bodySize, limits.batches.size) {
            stream.abort("too many pipelined requests")
        }
    }

    func streamOverflowed() {}

    func streamClosed(failure: String?) {
        if let failure { stream.network.log.debug("connection from \(stream.peer) failed: \(failure)") }
        timer.stop()
        let previous = state
        state = .finished
        accountForInput()
        if case .answering(let exchange, _) = previous { exchange.clientHungUp() }
    }
}

extension HTTPConnection: PartialInputHolder {
    func dropPartialInput(because reason: String) {
        if case .answering(let exchange, _) = state { stream.network.loop.atEndOfTurn(exchange.clientHungUp) }
        close(with: .text(reason + "\n", status: 503))
    }
}
