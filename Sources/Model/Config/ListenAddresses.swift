import Net
import Text

/// Reads listeners, and keeps any two off one port.
package struct ListenAddresses {
    private var taken: [Endpoint] = []

    package init() {}

    /// An address needs a restart, and one that stays takes its new certificate.
    package mutating func readListeners(_ file: Section) -> [ListenerSettings] {
        file.fixed("listen") { keys in
            let listeners = keys.list("listen", shorthand: "url") {
                listener($0, $0.live.require("url", .listenURL), key: "url")
            }
            guard listeners.isEmpty, let url = Endpoint("http://127.0.0.1:6001") else { return listeners }
            if !file.has("listen") { taken.append(url) }
            return [ListenerSettings(url: url)]
        } keeping: { running, wanted in
            running.map { old in wanted.first { $0.url == old.url } ?? old }
        }
    }

    /// `key` is the one that gave the `url`.
    package mutating func listener(_ section: Section, _ url: Endpoint?, key: String) -> ListenerSettings? {
        let identity = TLSIdentity(section.live)
        guard let url else { return nil }
        if url.isSecure, identity == nil, !section.hasProblems {
            section.complain(
                about: key, "is https, and has no certificate", "Add 'cert: FILE' and 'key: FILE' beside it.")
        } else if !url.isSecure, identity != nil {
            section.complain(about: key, "is not TLS, so its certificate would go unused", "Write https://.")
        }
        if let other = taken.first(where: url.overlaps) {
            section.complain(about: key, "needs the port of \(other)", "Give each listener its own port.")
        }
        taken.append(url)
        return ListenerSettings(url: url, identity: identity)
    }
}

extension TLSIdentity {
    package init?(_ keys: Keys) {
        let section = keys.section
        let certificate = keys.value("cert", .file)
        let key = keys.value("key", .file)
        guard let certificate, let key else {
            if certificate != nil || key != nil, !section.hasProblems {
                section.complain(about: key == nil ? "key" : "cert", "is missing", "Give both 'cert' and 'key'.")
            }
            return nil
        }
        self.init(certificate: certificate, key: key)
    }
}

extension Endpoint {
    fileprivate func overlaps(_ other: Endpoint) -> Bool {
        guard port == other.port, let mine = address?.octets, let theirs = other.address?.octets else { return false }
        let isWildcard = { (octets: Bytes) in octets.allSatisfy { $0 == 0 } }
        return mine == theirs || mine.count == theirs.count && (isWildcard(mine) || isWildcard(theirs))
    }
}
