import Doors
import JSON
import Net
import Signals

/// Why a request is refused or a stream ends, as its client is told.
struct WebError: Error, Equatable {
    /// Beside those of `Refusal.Cause`. Apps rely on these, so they never change.
    enum Code: String, CaseIterable {

        case wrongMethod = "method_not_allowed"
        case stopping, reconfigured
        case tooSlow = "too_slow"
    }

    static let loading = WebError(503, "the gateway has not loaded this room from the broker")
    static let stopping = WebError(503, .stopping, "the gateway is stopping")
    static let reconfigured = WebError(503, .reconfigured, "the gateway's settings have changed")
    static let tooSlow = WebError(503, .tooSlow, "too slow: the send queue is full")

    static var allCodes: [String] { Refusal.Cause.allCases.map(\.rawValue) + Code.allCases.map(\.rawValue) }

    private(set) var status: Int
    let code: String
    let cause: String
    /// For the client alone, and not for the log.
    var detail: String?
    private var allowedMethods = ""

    /// With the usual code of that status.
    init(_ status: Int, _ cause: String) {
        self.status = status
        self.cause = cause
        code = (Refusal.Cause.allCases.first { $0.httpStatus == status } ?? .notFound).rawValue
    }

    init(_ refusal: Refusal) {
        status = refusal.cause.httpStatus
        code = refusal.cause.rawValue
        cause = refusal.description
    }

    private init(_ status: Int, _ code: Code, _ cause: String) {
        self.status = status
        self.code = code.rawValue
        self.cause = cause
    }

    static func wrongMethod(for route: Route) -> WebError {
        var error = WebError(405, .wrongMethod, "this route takes " + route.methods.joined(separator: " or "))
        error.allowedMethods = route.allowedMethods
        return error
    }

    /// The same request may well succeed later.
    var isPassing: Bool { status == 429 || status == 503 }

    /// With the status that even a client which gives up on a 429 takes as passing.
    var askingForRetry: WebError {
        var error = self
        error.status = 503
        return error
    }

    var response: HTTPResponse {
        let text = detail.map { "\($0): \(cause)" } ?? cause
        let response = HTTPResponse.json(["error": text, "code": code], status: status)
        if status == 401 { return response.adding("WWW-Authenticate", "Bearer") }
        if isPassing { return response.adding("Retry-After", "1") }
        return allowedMethods.isEmpty ? response : response.adding("Allow", allowedMethods)
    }
}

/// Runs work of the layers below, whose refusals become answers.
func refusable<Value>(_ work: () throws(Refusal) -> Value) throws(WebError) -> Value {
    do { return try work() } catch { throw WebError(error) }
}
