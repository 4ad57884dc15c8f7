import CEpoll
import Glibc

/// An epoll set, whose sockets are known by the order in which they were added.
final class Poller {
    private let epoll = epoll_create1(Int32(EPOLL_CLOEXEC))
    private var events = [epoll_event](repeating: epoll_event(), count: 1024)
    private var count = 0

    deinit { close(epoll) }

    func add(_ socket: Socket) throws {
        var event = epoll_event(events: EPOLLIN.rawValue, data: epoll_data_t(u64: UInt64(count)))
        guard epoll_ctl(epoll, EPOLL_CTL_ADD, socket.descriptor, &event) == 0 else { throw Failure(call: "epoll_ctl") }
        count += 1
    }

    /// Returns how many were readable.
    @discardableResult func forEachReadable(waitingMilliseconds: Int32, _ read: (Int) throws -> Void) throws -> Int {
        let ready = epoll_wait(epoll, &events, Int32(events.count), waitingMilliseconds)
        guard ready >= 0 || errno == EINTR else { throw Failure(call: "epoll_wait") }
        for event in events.prefix(Int(max(ready, 0))) { try read(Int(event.data.u64)) }
        return Int(max(ready, 0))
    }
}
