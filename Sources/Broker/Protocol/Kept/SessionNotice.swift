/// What an operator should know of a kept session.
package enum SessionNotice: Equatable {
    /// The broker has lost it, or it has expired.
    case missing
    /// The broker has returned to an old save.
    case wentBack
    /// Its queue was full, or they expired.
    case dropped(count: Int)
    case expiresSooner(seconds: Int)
    case refused(filter: String, reason: String)
    case unreachable(reason: String)
}
