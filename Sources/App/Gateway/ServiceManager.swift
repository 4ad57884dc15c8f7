import Glibc
import Net
import Text
import Time

/// systemd's notification protocol: a datagram for each change of state, and one for the watchdog while the loop
/// turns. Without `NOTIFY_SOCKET` it does nothing.
final class ServiceManager {
    private let path: String?
    private let watchdogInterval: Seconds?
    private let descriptor: Int32
    private let loop: EventLoop
    private var overtime: Timer?
    private lazy var watchdog = Timer(loop) { [unowned self] in feedWatchdog() }

    init(environment: [String: String], loop: EventLoop) {
        path = environment["NOTIFY_SOCKET"]
        self.loop = loop
        watchdogInterval = environment["WATCHDOG_USEC"].flatMap { UInt64($0) }.map { max(Double($0) / 3e6, 0.01) }
        descriptor = path == nil ? -1 : socket(AF_UNIX, Int32(SOCK_DGRAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
    }

    deinit { if descriptor >= 0 { close(descriptor) } }

    /// Once it listens, not once the broker answers: starting before the broker is fine.
    func started() {
        send("READY=1")
        feedWatchdog()
    }

    /// A drain may outlast the unit's `TimeoutStopSec`, so this asks for the time it needs and some to spare.
    /// If that is not enough, it asks for `more`.
    func stopping(within time: Seconds, orAtWorst more: Seconds) {
        send("STOPPING=1")
        ask(for: time)
        overtime = Timer(loop) { [unowned self] in ask(for: more) }
        overtime?.start(after: time)
    }

    private func ask(for time: Seconds) { send("EXTEND_TIMEOUT_USEC=\(Int((time + 10) * 1e6))") }

    private func feedWatchdog() {
        guard let watchdogInterval else { return }
        send("WATCHDOG=1")
        watchdog.start(after: watchdogInterval)
    }

    private func send(_ message: String) {
        guard let path else { return }
        // A leading @ stands for the NUL of an abstract name.
        let name = path.removing(prefix: "@").map { [0] + Bytes($0) } ?? Bytes(path)
        let address = withUnsafeBytes(of: sa_family_t(AF_UNIX)) { Bytes($0) } + name
        address.withUnsafeBytes { raw in
            let target = raw.baseAddress?.assumingMemoryBound(to: sockaddr.self)
            _ = sendto(descriptor, message, message.utf8.count, Int32(MSG_DONTWAIT), target, socklen_t(raw.count))
        }
    }
}
