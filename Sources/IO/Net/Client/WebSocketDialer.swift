import Crypto
import Glibc
import Text
import Time

/// One attempt to open a WebSocket to a server, with its certificate verified. Letting go of it gives up.
package final class WebSocketDialer {
    package typealias Answer = Result<WebSocket, NetProblem>

    /// Reads the answer to the upgrade request. The stream holds it, so it holds the dialer only weakly.
    private final class Handshake: StreamDelegate {
        weak var dialer: WebSocketDialer?
        let parser = HTTPParser(limits: NetLimits(), readsResponses: true)

        func streamReceived(_ bytes: ArraySlice<UInt8>) {
            var rest = bytes
            while let event = parser.next(from: &rest) {
                if case .head = event { continue }
                dialer?.answered(with: event, followedBy: Bytes(rest))
                return
            }
        }

        func streamOverflowed() {}

        func streamClosed(failure: String?) { dialer?.dialNext(after: failure ?? "the server closed the connection") }
    }

    private static let patience: Seconds = 10

    private let url: Endpoint
    private let network: Network
    private let tls: TLSContext?
    private let key = randomBytes(16).base64
    private var done: ((Answer) -> Void)?
    private var untried: [SocketAddress] = []
    private var stream: Stream?
    private lazy var timer = Timer(network.loop) { [unowned self] in
        stream?.abort("no answer within \(Int(Self.patience)) s")
    }

    /// `authority` is a CA file to trust in place of the system's. Set the socket's delegate in `done`.
    package init(_ url: Endpoint, authority: String?, network: Network, then done: @escaping (Answer) -> Void)
        throws(NetProblem)
    {
        self.url = url
        self.network = network
        self.done = done
        tls = url.isSecure ? try TLSContext(verifying: url.host, authority: authority) : nil
        network.resolver.resolve(url.host, port: url.port) { [weak self] answer in
            switch answer {
            case .success(let addresses):
                self?.untried = addresses
                self?.dialNext(after: "no address")
            case .failure(let problem): self?.finish(.failure(problem))
            }
        }
    }

    deinit { stream?.abort(nil) }

    private func dialNext(after failure: String) {
        guard done != nil, !untried.isEmpty else { return finish(.failure(NetProblem(failure))) }
        let address = untried.removeFirst()
        guard let descriptor = address.startConnecting() else {
            return dialNext(after: String(cString: strerror(errno)))
        }
        let stream = Stream(
            socket: Socket(descriptor: descriptor, tls: tls, isClient: true), peer: address, network: network)
        let handshake = Handshake()
        self.stream = stream
        stream.delegate = handshake
        handshake.dialer = self
        let lines = [
            "GET \(url.target) HTTP/1.1", "Host: \(url.hostHeader)", "Upgrade: websocket", "Connection: Upgrade",
            "Sec-WebSocket-Key: \(key)", "Sec-WebSocket-Version: 13", "User-Agent: gangway", "",
        ]
        stream.write(Bytes(lines.map { $0 + "\r\n" }.joined()))
        timer.start(after: Self.patience)
    }

    private func answered(with event: HTTPParser.Event, followedBy early: Bytes) {
        guard case .response(let status, let headers, _) = event else {
            return finish(.failure(NetProblem("the server's answer is not HTTP")))
        }
        guard status == 101, headers["sec-websocket-accept"] == WebSocketFrame.acceptance(of: key),
            let stream = stream.take()
        else { return finish(.failure(NetProblem("the server refused the WebSocket with status \(status)"))) }
        let socket = WebSocket(stream, isClient: true)
        finish(.success(socket))
        if !early.isEmpty { socket.streamReceived(early[...]) }
    }

    private func finish(_ answer: Answer) {
        timer.stop()
        stream.take()?.abort(nil)
        done.take()?(answer)
    }
}
