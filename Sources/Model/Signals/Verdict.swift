import Time

/// What a fix says beside the last one of the same user, whether it comes from a device, an input or an app.
package enum Verdict: Sendable {
    /// It moves the pin: its place, a measure such as its speed, or the sender's other fields differ.
    case newest
    /// It says the same of a later time.
    case renewal
    /// It is older than the pin.
    case late
    /// It says the same, and has no later date.
    case repeated
    /// It has no place.
    case noFix

    /// A pin that is dated further ahead than this is by a fast clock, and yields to a fix dated this close to now.
    package static let clockTolerance: Seconds = 10

    /// `ttl` is for a fix that has none of its own. A date that only a wrong clock gives counts as none.
    package init(of fix: Signal, after last: LastFix?, ttl: Seconds? = nil, now: Timestamp) {
        guard fix.position != nil else {
            self = .noFix
            return
        }
        guard let last else {
            self = .newest
            return
        }
        let time = fix.time?.ifPlausible(at: now)
        let lastTime = last.location.time?.ifPlausible(at: now)
        if let time, last.outdates(time, ttl: fix.ttl?.value ?? ttl, now: now) {
            self = .late
        } else if !fix.saysTheSame(as: last.location) {
            self = .newest
        } else {
            self = time == nil || lastTime == nil || time == lastTime ? .repeated : .renewal
        }
    }

    package var isUnchanged: Bool { self == .repeated || self == .renewal }
}

/// What a fix is judged against.
package struct LastFix {
    package var location: Signal
    /// Of the last before it that had one, so that an undated fix does not let older ones in.
    package var earlierDate: Timestamp?
    package var isShown: Bool

    package init(_ location: Signal, earlierDate: Timestamp? = nil, isShown: Bool = false) {
        self.location = location
        self.earlierDate = earlierDate
        self.isShown = isShown
    }

    package func followed(by fix: Signal, now: Timestamp) -> LastFix {
        LastFix(fix, earlierDate: location.time?.ifPlausible(at: now) ?? earlierDate, isShown: isShown)
    }

    fileprivate func outdates(_ time: Timestamp, ttl: Seconds?, now: Timestamp) -> Bool {
        let age = now.seconds - time.seconds
        let ownDate = location.time?.ifPlausible(at: now)
        // What is too old to show must not end a pin that is shown, though that has no date to compare.
        if ownDate == nil, isShown, let ttl, age >= ttl { return true }
        guard let date = ownDate ?? earlierDate?.ifPlausible(at: now), time < date else { return false }
        let isByFastClock = date.seconds - now.seconds > Verdict.clockTolerance
        return !(isByFastClock && abs(age) <= Verdict.clockTolerance)
    }
}

extension Signal {
    /// Of a location, whatever the dates of the two.
    package func saysTheSame(as other: Signal) -> Bool { body == other.body && data == other.data }
}

extension Timestamp {
    fileprivate func ifPlausible(at now: Timestamp) -> Timestamp? { isPlausible(at: now) ? self : nil }
}
