import JSON
import Net
import Telemetry

package enum Readiness: Sendable {
    case ready
    /// Serving, though the broker would not give all of its retained messages.
    case incomplete
    case connecting, loading, stopping
}

/// What the admin listener serves.
package final class AdminRoutes: HTTPHandler {
    private let metrics: Metrics
    private let readiness: () -> Readiness

    package init(metrics: Metrics, readiness: @escaping () -> Readiness) {
        (self.metrics, self.readiness) = (metrics, readiness)
    }

    package func handle(_ exchange: HTTPExchange) -> Bool {
        guard ["GET", "HEAD"].contains(exchange.request.method) else { return false }
        switch exchange.request.path {
        case "/healthz": exchange.respond(.text("ok\n"))
        case "/readyz": exchange.respond(readiness().response)
        case "/metrics":
            let type = "text/plain; version=0.0.4; charset=utf-8"
            exchange.respond(HTTPResponse(status: 200, contentType: type, body: .init(metrics.exposition)))
        default: return false
        }
        return true
    }
}

extension Readiness {
    fileprivate var response: HTTPResponse {
        switch self {
        case .ready: .text("ready\n")
        case .incomplete: .text("ready, but the roster may be incomplete\n")
        case .connecting: .text("not connected to the broker\n", status: 503)
        case .loading: .text("loading the roster\n", status: 503)
        case .stopping: .text("stopping\n", status: 503)
        }
    }
}
