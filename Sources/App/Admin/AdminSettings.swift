import Crypto
import Net

package struct AdminSettings: Equatable, Sendable {
    package var listener: ListenerSettings
    package var hasConsole = true
    /// Any of them opens the console and the metrics. Health checks never need one.
    package var tokens: [Secret] = []
    /// These open the console for watching only.
    package var watchTokens: [Secret] = []
    /// Names, besides `localhost` and any address, by which browsers may reach the listener.
    package var hosts: [String] = []
    /// A map tile URL with `{z}`, `{x}` and `{y}`.
    package var tiles: String?
    package var tilesAttribution: String?

    package init(listener: ListenerSettings) { self.listener = listener }

    /// Where the settings show that other machines reach the listener: at its own address, or by a proxy's name.
    var exposedURL: Endpoint? {
        ([listener.url] + hosts.compactMap { Endpoint("http://" + $0) }).first { !$0.isLoopback }
    }

    func differsBeyondTokens(from other: AdminSettings) -> Bool {
        var other = other
        other.tokens = tokens
        other.watchTokens = watchTokens
        return self != other
    }
}
