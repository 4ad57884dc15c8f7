import CEvent

/// Name look-ups that do not block the loop. It reads /etc/hosts and /etc/resolv.conf, not nsswitch.
package final class Resolver {
    package typealias Answer = Result<[SocketAddress], NetProblem>

    private final class Question {
        let answer: (Int32, [SocketAddress]) -> Void

        init(answer: @escaping (Int32, [SocketAddress]) -> Void) { self.answer = answer }
    }

    private let loop: EventLoop
    private var dns: OpaquePointer?
    private var unanswered = 0

    package init(_ loop: EventLoop) { self.loop = loop }

    deinit { if let dns { evdns_base_free(dns, 0) } }

    /// Never answers from within the call.
    package func resolve(_ host: String, port: Int, then done: @escaping (Answer) -> Void) {
        if let address = SocketAddress(ip: host, port: port) { return loop.atEndOfTurn { done(.success([address])) } }
        if unanswered == 0 { readSystemFiles() }
        unanswered += 1
        let question = Question { [weak self, loop] status, addresses in
            let problem = NetProblem("cannot resolve '\(host)': \(String(cString: evutil_gai_strerror(status)))")
            loop.atEndOfTurn {
                self?.unanswered -= 1
                done(addresses.isEmpty ? .failure(problem) : .success(addresses))
            }
        }
        var hints = addrinfo()
        hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
        let answered: evdns_getaddrinfo_cb = { status, list, context in
            defer { if let list { evutil_freeaddrinfo(list) } }
            guard let context else { return }
            let entries = list.map { Array(sequence(first: $0) { $0.pointee.ai_next }) } ?? []
            let addresses = entries.compactMap { SocketAddress($0.pointee.ai_addr) }
            Unmanaged<Question>.fromOpaque(context).takeRetainedValue().answer(status, addresses)
        }
        evdns_getaddrinfo(dns, host, String(port), &hints, answered, Unmanaged.passRetained(question).toOpaque())
    }

    /// They may be written after we start, as on a machine that is still booting.
    private func readSystemFiles() {
        if let dns { evdns_base_free(dns, 0) }
        dns = evdns_base_new(loop.base, EVDNS_BASE_DISABLE_WHEN_INACTIVE)
        let options = DNS_OPTION_SEARCH | DNS_OPTION_NAMESERVERS | DNS_OPTION_MISC | DNS_OPTION_HOSTSFILE
        evdns_base_resolv_conf_parse(dns, options, "/etc/resolv.conf")
    }
}
