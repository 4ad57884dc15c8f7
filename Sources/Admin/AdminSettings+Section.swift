import Config
import Net
import Text

extension AdminSettings {
    /// Nil without the section.
    package static func read(from file: Section, addresses: inout ListenAddresses) -> AdminSettings? {
        let wanted = file.live.section("admin") { AdminSettings($0, addresses: &addresses) }
        return file.fixedSwitch("admin", wanted) { $0 != nil }
    }

    private init?(_ section: Section, addresses: inout ListenAddresses) {
        guard let usual = Endpoint("http://127.0.0.1:6002") else { return nil }
        let listener = section.fixed("listen") { keys in
            let url = keys.value("listen", .listenURL) ?? usual
            return addresses.listener(section, url, key: "listen") ?? ListenerSettings(url: url)
        } keeping: { running, wanted in
            running.url == wanted.url ? wanted : running
        }
        self.init(listener: listener)
        section.live.set(&hasConsole, "console", .boolean)
        token = section.live.value("token", .secret)
        watchToken = section.live.value("watch_token", .secret)
        section.live.set(&hosts, "hosts", .list(of: .hostName))
        tiles = section.live.value("tiles", .tileURL)
        tilesAttribution = section.live.value("tiles_attribution", .text)
        if lacksToken, !section.hasProblems {
            section.complain(
                about: "token", "is missing, and the console is off loopback, at \(listener.url)",
                "Give a token, or set 'console: false' to serve only health and metrics.")
        }
        guard let watchToken, !section.hasProblems else { return }
        if token == nil {
            section.complain(
                about: "watch_token", "needs 'admin.token' beside it, or anyone may do more than watch",
                "Give a token too.")
        } else if token == watchToken {
            section.complain(
                about: "watch_token", "is the same as 'admin.token', so it would allow everything",
                "Give the two different values.")
        }
    }
}

extension ValueType<String> {
    fileprivate static var hostName: Self { .scalar(.text, "a host name") { Endpoint("http://" + $0)?.host } }

    fileprivate static var tileURL: Self {
        .scalar(.text, "an http or https URL with {z}, {x} and {y}") { url in
            (url.begins(with: "https://") || url.begins(with: "http://"))
                && ["{z}", "{x}", "{y}"].allSatisfy(url.contains(text:)) ? url : nil
        }
    }
}
