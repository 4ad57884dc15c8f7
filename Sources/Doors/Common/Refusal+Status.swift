import Signals

extension Refusal {
    /// What answers a request that is refused for this.
    package var httpStatus: Int { cause.httpStatus }
}

extension Refusal.Cause {
    package var httpStatus: Int {
        switch self {
        case .invalid: 400
        case .unauthorized, .expired: 401
        case .forbidden, .banned, .muted: 403
        case .notFound, .ended: 404
        case .tooLarge: 413
        case .overRate: 429
        case .unavailable: 503
        }
    }
}
