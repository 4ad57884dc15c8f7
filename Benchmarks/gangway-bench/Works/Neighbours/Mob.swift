import Glibc
import Text

/// Connections that read whatever they are sent, and only count it.
final class Mob {
    private(set) var bytesReceived = 0
    /// What the next thing that each is sent must hold.
    var greeting: String? { didSet { ungreeted = Set(sockets.indices) } }
    private let port: UInt16
    private let poller = Poller()
    private var sockets: [Socket] = []
    private var ungreeted: Set<Int> = []

    init(port: UInt16) { self.port = port }

    func connect() throws -> Socket {
        let socket = try Socket(port: port)
        try poller.add(socket)
        sockets.append(socket)
        return socket
    }

    /// With the first message that it was sent.
    func openWebSocket(_ path: String) throws -> (socket: WebSocket, hello: String) {
        let socket = try WebSocket(connect(), path: path, subprotocol: nil)
        try socket.awaitUpgrade()
        return (socket, String(decoding: try socket.socket.receive(atMost: 512), as: UTF8.self))
    }

    /// Returns how many had something.
    @discardableResult func read(waitingMilliseconds: Int32 = 0) throws -> Int {
        try poller.forEachReadable(waitingMilliseconds: waitingMilliseconds) { index in
            guard let greeting, ungreeted.remove(index) != nil else { return try discard(from: sockets[index]) }
            let first = try sockets[index].receive(atMost: 100)
            bytesReceived += first.count
            guard first.firstRange(of: Bytes(greeting)) != nil else { throw Failure("socket \(index) was not let in") }
        }
    }

    func drain(untilIdle stage: Stage) throws {
        let deadline = Clocks.now + 4 * patience
        var mark = (time: Clocks.now, cpu: stage.cpu)
        while Clocks.now < deadline {
            try read(waitingMilliseconds: 20)
            guard Clocks.now > mark.time + 0.5 else { continue }
            if stage.cpu - mark.cpu < 0.04, ungreeted.isEmpty { return }
            mark = (Clocks.now, stage.cpu)
        }
        throw Failure("the servers are still busy, and \(ungreeted.count) sockets are not in")
    }

    private func discard(from socket: Socket) throws {
        let count = recv(socket.descriptor, nil, 1 << 24, Int32(MSG_TRUNC | MSG_DONTWAIT))
        guard count > 0 else { throw Failure("the server hung up") }
        bytesReceived += count
    }
}
