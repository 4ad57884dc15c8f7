import Crypto
import Net

package struct AdminSettings: Equatable, Sendable {
    package var listener: ListenerSettings
    package var hasConsole = true
    /// Guards the console and the metrics. Health checks never need it.
    package var token: Secret?
    /// Opens the console for watching only.
    package var watchToken: Secret?
    /// Names, besides `localhost` and any address, by which browsers may reach the listener.
    package var hosts: [String] = []
    /// A map tile URL with `{z}`, `{x}` and `{y}`.
    package var tiles: String?
    package var tilesAttribution: String?

    package init(listener: ListenerSettings) { self.listener = listener }

    /// Off loopback the console needs one.
    package var lacksToken: Bool { hasConsole && token == nil && !listener.url.isLoopback }
}
