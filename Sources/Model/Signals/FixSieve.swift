import Time

/// A room's `location`.
package struct LocationRules: Equatable, Sendable {
    /// A position stays when its user leaves.
    package var keeps = false
    /// Metres a second.
    package var maxSpeed: Double?
    /// Metres.
    package var maxAccuracy: Double?

    package init() {}

    package var hasLimits: Bool { maxSpeed != nil || maxAccuracy != nil }

    package func isTooVague(_ position: Position) -> Bool { position.accuracy?.value ?? 0 > maxAccuracy ?? .infinity }
}

/// A position, and when it was taken if that is known.
package struct Fix: Equatable, Sendable {
    package let position: Position
    package let time: Timestamp?

    package init(_ position: Position, at time: Timestamp?) {
        self.position = position
        self.time = time
    }

    /// Each has the benefit of its accuracy, and of a clock that counts whole seconds.
    fileprivate func canFollow(_ earlier: Fix, at speed: Double) -> Bool {
        guard let time, let start = earlier.time else { return true }
        let doubt = (position.accuracy?.value ?? 0) + (earlier.position.accuracy?.value ?? 0)
        let distance = Coordinate(position).metres(to: Coordinate(earlier.position))
        return distance - doubt <= speed * max(abs(time.seconds - start.seconds), 1)
    }
}

/// Sets aside those of one user's fixes that are beyond a room's limits. Three in a row that agree with each other are
/// believed, since it may have been the fix before them that was wrong.
package struct FixSieve {
    package enum Objection: Sendable { case tooVague, tooFast }

    private static let enoughToBelieve = 3
    /// By which vague fixes agree in a room that names no speed.
    private static let usualSpeed: Double = 70

    private var suspect: Fix?
    private var agreeing = 0

    package init() {}

    package var isAtRest: Bool { suspect == nil }

    /// `last` is the last that passed.
    package mutating func objection(to fix: Fix, after last: Fix?, under rules: LocationRules) -> Objection? {
        let isVague = rules.isTooVague(fix.position)
        guard isVague || last.map({ !fix.canFollow($0, at: rules.maxSpeed ?? .infinity) }) == true else {
            suspect = nil
            return nil
        }
        let agrees = suspect.map { fix.canFollow($0, at: rules.maxSpeed ?? Self.usualSpeed) } ?? false
        // A fix that is sent again is no second witness.
        if fix.time == nil || fix != suspect { agreeing = agrees ? agreeing + 1 : 1 }
        suspect = fix
        return agreeing >= Self.enoughToBelieve ? nil : isVague ? .tooVague : .tooFast
    }
}
