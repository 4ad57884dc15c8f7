/// What a location says beside the last one of the same user. Whatever a gateway passes on is judged by this.
package enum Novelty: Sendable {
    /// It is dated before the last.
    case older
    /// It says the same, and has no later date.
    case repeated
    /// It says the same of a later time.
    case renewed
    /// Its place, a measure such as its speed, or the sender's other fields differ.
    case changed

    package var isUnchanged: Bool { self == .repeated || self == .renewed }
}

extension Signal {
    package func novelty(after last: Signal) -> Novelty {
        var isLater = false
        if let time, let lastTime = last.time {
            guard time >= lastTime else { return .older }
            isLater = time > lastTime
        }
        guard body == last.body, data == last.data else { return .changed }
        return isLater ? .renewed : .repeated
    }
}
