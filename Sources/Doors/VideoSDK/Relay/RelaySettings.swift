import Crypto
import Formats
import Net
import Signals
import Time

/// A room's `videosdk.relay` entry: the hosted room that it is joined to.
package struct RelaySettings: Equatable, Sendable {
    package enum Credentials: Equatable, Sendable {
        case token(Secret)
        /// Mints a token for each attempt.
        case key(String, secret: Secret)
    }

    package static let hostedAPI = "https://api.videosdk.live"

    package var hostedRoom: String
    package var credentials: Credentials
    package var api: Endpoint
    /// The path of a CA file to trust in place of the system's.
    package var authority: String?
    /// What the hosted room calls the gateway.
    package var name = "Gangway"
    package var region: String?
    /// Messages a second into the hosted room, for each kind of signal.
    package var rate = 20
    package var pingInterval: Seconds = 15
    package var likes = VideoSDKFormat.defaultLikes
    package var limits = AppLimits()

    package init(hostedRoom: String, credentials: Credentials, api: Endpoint) {
        self.hostedRoom = hostedRoom
        self.credentials = credentials
        self.api = api
    }
}
