import Signals
import Text
import Time

/// When a user was in a zone, as far as the fixes show.
package struct VisitSpan: Equatable {
    package let zone: ExactText
    /// The time of a fix outside that came before it.
    package let before: Timestamp?
    package let first: Timestamp
    /// The time of the fix outside that ended it.
    package var after: Timestamp?

    package init(zone: ExactText, before: Timestamp?, first: Timestamp, after: Timestamp? = nil) {
        self.zone = zone
        self.before = before
        self.first = first
        self.after = after
    }
}

/// A visit that has been found among late fixes.
package struct PastVisit {
    package let entering: ZoneCrossing
    /// At the last fix inside, if none outside follows.
    package let leaving: ZoneCrossing
    package let span: VisitSpan

    /// The fixes show the user outside both before and after it.
    package var isWhole: Bool { span.before != nil && span.after != nil }

    /// Two visits to a zone are one, unless the user is known to have been outside between them.
    package func isPart(of known: VisitSpan) -> Bool {
        guard known.zone == span.zone, let last = leaving.time else { return false }
        if span.after == nil, known.first <= last, known.after.map({ $0 > last }) ?? true { return true }
        guard known.first > span.first else {
            return ![span.before, known.after].contains { $0.map { known.first < $0 && $0 < span.first } == true }
        }
        return span.after.map { $0 < known.first } != true && known.before.map { $0 > last } != true
    }
}

/// Finds the visits among one user's late fixes, a fix at a time.
package struct VisitFinder {
    private let fixes: [Fix]
    private let user: UserID
    private let map: ZoneMap
    private let rules: LocationRules
    private let known: [VisitSpan]
    private var visitor: Visitor
    private var sieve = FixSieve()
    private var next = 0
    private var judged: [Fix] = []
    private var open: [ExactText: (entering: ZoneCrossing, span: VisitSpan)] = [:]
    private var ended: [PastVisit] = []

    /// Each fix has a time. The `known` visits show where other fixes lie between these.
    package init(
        _ fixes: [Fix], of user: UserID, among map: ZoneMap, under rules: LocationRules, beside known: [VisitSpan]
    ) {
        self.known = known
        self.fixes = fixes.sorted { $0.time?.milliseconds ?? 0 < $1.time?.milliseconds ?? 0 }
        self.user = user
        self.map = map
        self.rules = rules
        visitor = Visitor(user)
    }

    /// In the order in which they began.
    package var visits: [PastVisit] {
        (ended + unended).sorted { ($0.span.first, $0.span.zone) < ($1.span.first, $1.span.zone) }
    }

    private var unended: [PastVisit] {
        open.values.map { entering, span in
            let last = judged.last
            let leaving = ZoneCrossing(
                of: user, zone: entering.zone, isInside: false, time: last?.time, position: last?.position)
            return PastVisit(entering: entering, leaving: leaving, span: span)
        }
    }

    /// False once every fix has been judged.
    package mutating func step() -> Bool {
        guard next < fixes.count else { return false }
        let fix = fixes[next]
        next += 1
        guard let time = fix.time, fix != judged.last, sieve.objection(to: fix, after: judged.last, under: rules) == nil
        else { return true }
        if !open.isEmpty, let last = judged.last?.time, hasKnownFixes(between: last, and: time) {
            ended += unended
            (open, visitor) = ([:], Visitor(user))
        }
        for passage in visitor.judge(fix, among: map, reason: nil, at: Moment(now: 0, wall: time)) {
            note(passage.crossing)
        }
        judged.append(fix)
        return true
    }

    /// If so, the two are of different dead spots, and no visit that is found here goes on from one to the other.
    private func hasKnownFixes(between start: Timestamp, and end: Timestamp) -> Bool {
        known.contains { visit in
            let times = open[visit.zone] == nil ? [visit.first] : [visit.before, visit.after]
            return times.contains { $0.map { start < $0 && $0 < end } == true }
        }
    }

    private mutating func note(_ crossing: ZoneCrossing) {
        let name = ExactText(crossing.zone)
        guard let time = crossing.time else { return }
        guard !crossing.isInside else {
            // A user who was inside already would still have been so at a fix in the margin.
            let zone = map[name]
            let before = judged.last { $0.time.map { $0 < time } == true && zone?.keeps($0.position) != true }
            open[name] = (crossing, VisitSpan(zone: name, before: before?.time, first: time))
            return
        }
        guard var visit = open.removeValue(forKey: name) else { return }
        visit.span.after = time
        ended.append(PastVisit(entering: visit.entering, leaving: crossing, span: visit.span))
    }
}
