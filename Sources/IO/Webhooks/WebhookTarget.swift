import Crypto
import Net
import Time

/// Where posts go.
package struct WebhookTarget: Equatable, Sendable {
    /// Its password, path and query are often the receiver's only guard.
    package let url: Secret
    /// The scheme, host and port, which the log may show.
    package let origin: String
    /// The URL without its login, which may change while the receiver stays the same.
    package let location: String
    /// The path of a CA file to trust in place of the system's.
    package var authority: String?
    package var timeout: Seconds = 10
    private let host: String

    /// Nil unless the URL is HTTP or HTTPS.
    package init?(url: Secret) {
        guard let endpoint = Endpoint(url.revealed, allowingLogin: true), ["http", "https"].contains(endpoint.scheme)
        else { return nil }
        self.url = url
        origin = endpoint.description
        location = endpoint.description + endpoint.target
        host = endpoint.host
    }

    package func checkCertificates() throws(NetProblem) {
        if let authority { _ = try TLSContext(verifying: host, authority: authority) }
    }
}
