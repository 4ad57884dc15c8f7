import Signals

extension Refusal {
    /// What answers a request that is refused for this.
    package var httpStatus: Int {
        switch cause {
        case .invalid: 400
        case .forbidden: 403
        case .tooLarge: 413
        case .unavailable: 503
        }
    }
}
