import Doors
import Net
import Signals

/// Why a request is refused, as its sender is told.
struct WebError: Error, Equatable {
    static let loading = WebError(503, "the gateway has not loaded this room from the broker")

    let status: Int
    let cause: String
    private var allowedMethods = ""

    init(_ status: Int, _ cause: String) {
        self.status = status
        self.cause = cause
    }

    init(_ refusal: Refusal) { self.init(refusal.httpStatus, refusal.description) }

    static func wrongMethod(for route: Route) -> WebError {
        var error = WebError(405, "this route takes " + route.methods.joined(separator: " or "))
        error.allowedMethods = route.allowedMethods
        return error
    }

    /// The same request may well succeed later.
    var isPassing: Bool { status == 429 || status == 503 }

    var response: HTTPResponse {
        let response = HTTPResponse.json(["error": cause], status: status)
        if status == 401 { return response.adding("WWW-Authenticate", "Bearer") }
        if isPassing { return response.adding("Retry-After", "1") }
        return allowedMethods.isEmpty ? response : response.adding("Allow", allowedMethods)
    }
}

/// Runs work of the layers below, whose refusals become answers.
func refusable<Value>(_ work: () throws(Refusal) -> Value) throws(WebError) -> Value {
    do { return try work() } catch { throw WebError(error) }
}
