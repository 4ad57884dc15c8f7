import Doors
import Signals

/// Why an HTTP request was turned down.
struct APIError: Error, Equatable {
    let status: Int
    let message: String

    static func badRequest(_ message: String) -> APIError { APIError(status: 400, message: message) }
    static func unauthorized(_ message: String) -> APIError { APIError(status: 401, message: message) }
    static func forbidden(_ message: String) -> APIError { APIError(status: 403, message: message) }
    static func notFound(_ message: String) -> APIError { APIError(status: 404, message: message) }
    static func unavailable(_ message: String) -> APIError { APIError(status: 503, message: message) }
}

extension APIError {
    init(_ refusal: Refusal) { self.init(status: refusal.httpStatus, message: refusal.description) }
}
