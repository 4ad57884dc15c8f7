import Admin
import Net
import Text

/// Reads `listen` and `admin`, and keeps any two listeners off one port.
struct ListenAddresses {
    private var taken: [Endpoint] = []

    mutating func readListeners(_ file: Section) -> [ListenerSettings] {
        let listeners = file.list("listen", shorthand: "url") {
            listener($0, $0.require("url", .listenURL), key: "url")
        }
        guard listeners.isEmpty, let url = Endpoint("http://127.0.0.1:6001") else { return listeners }
        if !file.has("listen") { taken.append(url) }
        return [ListenerSettings(url: url)]
    }

    mutating func readAdmin(_ section: Section) -> AdminSettings? {
        let url = section.value("listen", .listenURL) ?? Endpoint("http://127.0.0.1:6002")
        var settings = listener(section, url, key: "listen").map(AdminSettings.init)
        let (hasConsole, token) = (section.value("console", .boolean) ?? true, section.value("token", .secret))
        let hosts = section.value("hosts", .list(of: .scalar(.text, "a host name") { Endpoint("http://" + $0)?.host }))
        let tiles = section.value("tiles", .tileURL)
        let attribution = section.value("tiles_attribution", .text)
        settings?.hasConsole = hasConsole
        settings?.token = token
        settings?.hosts = hosts ?? []
        settings?.tiles = tiles
        settings?.tilesAttribution = attribution
        if settings?.lacksToken == true, !section.hasProblems {
            section.complain(
                about: "token", "is missing, and the console is off loopback",
                "Give a token, or set 'console: false' to serve only health and metrics.")
        }
        return settings
    }

    private mutating func listener(_ section: Section, _ url: Endpoint?, key: String) -> ListenerSettings? {
        let identity = TLSIdentity(section)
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
    init?(_ section: Section) {
        let (certificate, key) = (section.value("cert", .file), section.value("key", .file))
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

extension ValueType<Endpoint> {
    /// Complaints do not quote a URL, which may hold a password.
    static func url(schemes: [String], example: String, needsAddress: Bool = false) -> Self {
        .scalar(.text, "a URL such as \(example)") { text throws(Complaint) in
            guard !text.contains(byte: "@") else {
                throw Complaint(
                    "holds a login", "Take it out of the URL; a broker's goes in 'username' and 'password'.")
            }
            guard let url = Endpoint(text.trimmed), schemes.contains(url.scheme), url.target == "/" else {
                let starts = schemes.map { $0 + "://" }.joined(separator: " or ")
                throw Complaint(
                    "is not \(starts) with a host, a port up to 65535 and no path", "Write it as \(example).")
            }
            guard !needsAddress || url.address != nil else {
                throw Complaint("has a host name", "Give an IP address, such as 127.0.0.1, or 0.0.0.0 for all.")
            }
            return url
        }
    }

    fileprivate static var listenURL: Self {
        .url(schemes: ["http", "https"], example: "http://127.0.0.1:6001", needsAddress: true)
    }
}

extension ValueType<AddressRange> {
    static var addressRange: Self {
        .scalar(.text, "an IP address, or a block such as 10.0.0.0/8") { AddressRange($0.trimmed) }
    }
}

extension ValueType<String> {
    fileprivate static var tileURL: Self {
        .scalar(.text, "an http or https URL with {z}, {x} and {y}") { url in
            (url.begins(with: "https://") || url.begins(with: "http://"))
                && ["{z}", "{x}", "{y}"].allSatisfy(url.contains(text:)) ? url : nil
        }
    }
}
