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
        section.live.set(&hosts, "hosts", .list(of: .hostName))
        let exposed = exposedURL.map { [ListenerSettings(url: $0)] } ?? []
        section.guardingSecrets(behind: exposed) {
            section.live.set(&tokens, "token", .secrets)
            section.live.set(&watchTokens, "watch_token", .secrets)
        }
        tiles = section.live.value("tiles", .tileURL)
        tilesAttribution = section.live.value("tiles_attribution", .text)
        if !section.hasProblems { checkTokens(section) }
    }

    private func checkTokens(_ section: Section) {
        if hasConsole, tokens.isEmpty, let exposedURL {
            let place =
                listener.url.isLoopback
                ? "'admin.hosts' says that the console is reached as \(exposedURL.host)"
                : "the console is off loopback, at \(listener.url)"
            section.complain(
                about: "token", "is missing, and \(place), so any visitor could read every room and ban its users",
                "Give a token, such as the output of 'openssl rand -hex 32', "
                    + "or set 'console: false' to serve only health and metrics.")
        } else if tokens.isEmpty, !watchTokens.isEmpty {
            section.complain(
                about: "watch_token", "needs 'admin.token' beside it, or anyone may do more than watch",
                "Give a token too.")
        } else if watchTokens.contains(where: tokens.contains) {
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
