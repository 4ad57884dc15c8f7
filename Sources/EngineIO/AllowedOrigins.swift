import Net
import Text

/// The pages whose scripts may connect. It binds only browsers, since any other client chooses its own `Origin`.
package enum AllowedOrigins: Equatable, Sendable {
    case all
    /// Each as a browser writes it, in lower case.
    case only([String])

    func admit(_ request: HTTPRequest) -> Bool {
        guard case .only(let listed) = self, let origin = request.headers["origin"]?.lowercased() else { return true }
        // Python's WebSocket client, among others, gives the server's own address as its origin.
        let own = request.headers["host"].map { ["http://" + $0.lowercased(), "https://" + $0.lowercased()] } ?? []
        return (listed + own).contains(where: origin.isExactly)
    }
}
