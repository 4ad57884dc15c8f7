import Time

/// Sorts out the fixes of one message: those that move the pin, those that are late, and those that are set aside.
package struct FixSorter {
    package struct Outcome {
        package var late: [Signal] = []
        /// In order. The last is the new pin.
        package var fresh: [Signal] = []
        package var objections: [FixSieve.Objection] = []
    }

    /// To forget them all costs each user only two more fixes.
    private static let mostSuspects = 100_000

    private var sieves: [RoomUser: FixSieve] = [:]

    package init() {}

    /// The `fixes` are one user's, in order. `arrivals` date the pin and the fixes where those have no dates of their own.
    /// One that is past its `ttl` cannot be shown, and so is late.
    package mutating func sort(
        _ fixes: [Signal], of key: RoomUser, after pin: LastFix?,
        arrivals: (pin: Timestamp?, fixes: Timestamp?) = (nil, nil),
        under rules: LocationRules, ttl: Seconds? = nil, now: Timestamp
    ) -> Outcome {
        var outcome = Outcome()
        var last = pin
        var lastTaken = pin?.location.position.map { Fix($0, at: pin?.location.time ?? arrivals.pin) }
        for var signal in fixes {
            _ = signal.dropImplausibleTime(at: now)
            if Verdict(of: signal, after: last, ttl: ttl, now: now) == .late || signal.isPast(ttl: ttl, at: now) {
                outcome.late.append(signal)
                continue
            }
            if rules.hasLimits, let position = signal.position {
                let fix = Fix(position, at: signal.time ?? arrivals.fixes)
                if let objection = objection(to: fix, of: key, after: lastTaken, under: rules) {
                    outcome.objections.append(objection)
                    continue
                }
                lastTaken = fix
            }
            outcome.fresh.append(signal)
            last = last?.followed(by: signal, now: now) ?? LastFix(signal)
        }
        return outcome
    }

    package mutating func forget(_ key: RoomUser) { sieves[key] = nil }

    private mutating func objection(to fix: Fix, of key: RoomUser, after last: Fix?, under rules: LocationRules)
        -> FixSieve.Objection?
    {
        if sieves.count > Self.mostSuspects { sieves = [:] }
        var sieve = sieves[key] ?? FixSieve()
        defer { sieves[key] = sieve.isAtRest ? nil : sieve }
        return sieve.objection(to: fix, after: last, under: rules)
    }
}

extension Signal {
    /// Of a fix: it is dated so long ago that it cannot be shown. `ttl` is for one that has none of its own.
    package func isPast(ttl: @autoclosure () -> Seconds?, at now: Timestamp) -> Bool {
        guard let time, position != nil, let ttl = self.ttl?.value ?? ttl() else { return false }
        return now.seconds - time.seconds >= ttl
    }
}

extension Array {
    /// The records of a batch, oldest first. One with no date, or with a fast clock's, stays after all that came before it.
    package func inOrderOfTime(now: Timestamp, _ time: (Element) -> Timestamp?) -> [Element] {
        var latest = Int.min
        let times = map { record in
            let own = time(record).flatMap {
                $0.isPlausible(at: now) && $0.seconds <= now.seconds + Verdict.clockTolerance ? $0 : nil
            }
            latest = Swift.max(latest, own?.milliseconds ?? latest)
            return own?.milliseconds ?? latest
        }
        return indices.sorted { (times[$0], $0) < (times[$1], $1) }.map { self[$0] }
    }
}
