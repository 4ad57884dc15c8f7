/// Subscribers. Each must get every numbered message of its room, once and in order.
final class Crowd {
    private(set) var deliveries = 0
    private let peer: any Peer
    private let poller = Poller()
    private let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 1 << 18, alignment: 1)
    private var sockets: [any MessageReader] = []
    private var nextSerials: [Int] = []

    /// Without a `handshake` for each, all are in the lobby.
    init(of size: Int, at peer: any Peer, port: UInt16, handshake: ((Int) -> Handshake)? = nil) throws {
        self.peer = peer
        while sockets.count < size {
            let batch = (sockets.count..<min(sockets.count + 50, size)).map { handshake?($0) ?? peer.handshake }
            for subscriber in try Handshake.perform(batch, port: port) {
                try poller.add(subscriber.socket)
                sockets.append(subscriber)
                nextSerials.append(0)
            }
            // Those who are in may be told of each newcomer, and must not be taken for slow readers.
            while try receive() > 0 {}
        }
    }

    deinit { buffer.deallocate() }

    var tlsRecords: Int { sockets.reduce(0) { $0 + ($1.socket.tls?.recordsRead ?? 0) } }

    /// Of every kind, those of the handshakes too.
    var messageCount: Int { sockets.reduce(0) { $0 + $1.messageCount } }

    /// Drives the publisher until all its likes have arrived at every subscriber.
    func receiveAll(from publisher: Publisher, delivered: (Int) -> Void = { _ in }) throws {
        try receiveAll(likes: publisher.published, delivered: delivered) {
            try publisher.exchange()
            return publisher.hasUnsent
        }
    }

    /// Reads until every subscriber has had that many. `send` says whether it has more to send.
    func receiveAll(likes: Int, delivered: (Int) -> Void = { _ in }, send: () throws -> Bool = { false }) throws {
        let expected = likes * sockets.count
        var deadline = Clocks.now + patience
        while deliveries < expected {
            let before = deliveries
            try receive(waitingMilliseconds: send() ? 1 : 10, delivered: delivered)
            if deliveries > before { deadline = Clocks.now + patience }
            guard Clocks.now < deadline else { throw Failure("only \(deliveries) of \(expected) messages arrived") }
        }
    }

    /// Reads once from each socket that has something, and returns how many had. `delivered` is given each serial.
    @discardableResult func receive(waitingMilliseconds: Int32 = 0, delivered: (Int) -> Void = { _ in }) throws -> Int {
        try receiveNumbered(waitingMilliseconds: waitingMilliseconds) { index, serial, _ in
            guard serial == nextSerials[index] else {
                throw Failure("subscriber \(index) got \(serial), not \(nextSerials[index])")
            }
            nextSerials[index] = serial + 1
            deliveries += 1
            delivered(serial)
        }
    }

    /// As `receive`, for a work that has its own idea of what must arrive.
    @discardableResult @inline(__always) func receiveNumbered(
        waitingMilliseconds: Int32, each: (_ subscriber: Int, _ serial: Int, UnsafeRawBufferPointer) throws -> Void
    ) throws -> Int {
        try poller.forEachReadable(waitingMilliseconds: waitingMilliseconds) { index in
            let socket = sockets[index]
            try socket.receive(using: buffer, waiting: false) { message in
                if let serial = Like.serial(in: message) { return try each(index, serial, message) }
                if let reply = peer.reply(to: message) { try socket.send(reply) }
            }
        }
    }
}
