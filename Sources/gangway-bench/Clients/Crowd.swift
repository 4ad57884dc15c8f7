import CEpoll
import Glibc
import Text

/// Subscribers on one epoll set. Each must get every like, once and in order.
final class Crowd {
    private let peer: any Peer
    private let epoll = epoll_create1(Int32(EPOLL_CLOEXEC))
    private let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 1 << 18, alignment: 1)
    private var events = [epoll_event](repeating: epoll_event(), count: 1024)
    private var sockets: [WebSocket] = []
    private var nextSerials: [Int] = []
    private(set) var deliveries = 0

    init(of size: Int, at peer: any Peer, port: UInt16) throws {
        self.peer = peer
        while sockets.count < size {
            for subscriber in try peer.handshake.subscribe(min(50, size - sockets.count), port: port) {
                try add(subscriber)
            }
            // Those who are in may be told of each newcomer, and must not be taken for slow readers.
            try receive()
        }
    }

    deinit {
        close(epoll)
        buffer.deallocate()
    }

    /// Drives the publisher until every subscriber has all its likes.
    func receiveAll(from publisher: Publisher) throws {
        let expected = publisher.published * sockets.count
        var deadline = Clocks.now + patience
        while deliveries < expected {
            let before = deliveries
            try publisher.exchange()
            try receive(waitingMilliseconds: 10)
            if deliveries > before { deadline = Clocks.now + patience }
            guard Clocks.now < deadline else { throw Failure("only \(deliveries) of \(expected) likes arrived") }
        }
    }

    /// Reads once from each socket that has something. `delivered` is given the serial of each like.
    func receive(waitingMilliseconds: Int32 = 0, delivered: (Int) -> Void = { _ in }) throws {
        let ready = epoll_wait(epoll, &events, Int32(events.count), waitingMilliseconds)
        guard ready >= 0 || errno == EINTR else { throw Failure(call: "epoll_wait") }
        for event in events.prefix(Int(max(ready, 0))) {
            let index = Int(event.data.u64)
            let socket = sockets[index]
            var next = nextSerials[index]
            try socket.receive(using: buffer, waiting: false) { message in
                guard let serial = Like.serial(in: message) else {
                    if let reply = peer.reply(to: message) { try socket.send(reply) }
                    return
                }
                guard serial == next else { throw Failure("subscriber \(index) got like \(serial), not \(next)") }
                next += 1
                delivered(serial)
            }
            deliveries += next - nextSerials[index]
            nextSerials[index] = next
        }
    }

    private func add(_ subscriber: WebSocket) throws {
        var event = epoll_event(events: EPOLLIN.rawValue, data: epoll_data_t(u64: UInt64(sockets.count)))
        guard epoll_ctl(epoll, EPOLL_CTL_ADD, subscriber.socket.descriptor, &event) == 0 else {
            throw Failure(call: "epoll_ctl")
        }
        sockets.append(subscriber)
        nextSerials.append(0)
    }
}
