import Signals
import Text
import Time

/// Which of a room's zones one user is in, and which crossings their fixes make.
package struct Visitor {
    package struct Passage {
        package let crossing: ZoneCrossing
        /// The time of the last fix on the side that they came from.
        package let lastBefore: Timestamp?
    }

    /// A passage that counts once the user has stayed on that side for the zone's `dwell`.
    private struct Dwell {
        let passage: Passage
        let since: Seconds
    }

    package private(set) var inside: Set<ExactText>
    /// When to judge the same position again, since a tracker that is parked may fall silent.
    package private(set) var nextDwellEnd: Seconds?
    private let user: UserID
    private var dwells: [ExactText: Dwell] = [:]
    private var lastTime: Timestamp?

    package init(_ user: UserID, inside: Set<ExactText> = []) {
        self.user = user
        self.inside = inside
    }

    /// Leavings come first. `reason` says why the user may be on another side without having been seen to pass the edge.
    package mutating func judge(
        _ fix: Fix, among map: ZoneMap, reason: ZoneCrossing.Reason?, at clock: @autoclosure () -> Moment
    ) -> [Passage] {
        defer { lastTime = fix.time }
        let covering = map.names(at: Coordinate(fix.position), for: user)
        guard covering != inside || !dwells.isEmpty else { return [] }

        let earlier = dwells
        let moment = clock()
        let time = fix.time ?? moment.wall
        var passages: [Passage] = []
        dwells = [:]
        nextDwellEnd = nil
        for name in inside.sorted() + covering.union(earlier.keys).subtracting(inside).sorted() {
            let wasInside = inside.contains(name)
            let zone = map[name].flatMap { $0.counts(user) ? $0 : nil }
            let begun = earlier[name].flatMap { $0.passage.crossing.isInside != wasInside && zone != nil ? $0 : nil }
            let verdict =
                zone.map { $0.holds(fix.position, covers: covering.contains(name), wasInside: wasInside) } ?? false
            // A fix that cannot tell neither begins a dwell nor breaks one.
            guard verdict.map({ $0 != wasInside }) ?? (begun != nil) else { continue }
            let why = zone == nil ? .edited : reason == .first && wasInside ? nil : reason
            var crossing = ZoneCrossing(
                of: user, zone: name.text, isInside: !wasInside, time: why == .edited ? moment.wall : time,
                position: fix.position, reason: why)
            crossing.data = zone?.data
            let dwell = begun ?? Dwell(passage: Passage(crossing: crossing, lastBefore: lastTime), since: moment.now)
            let needed = zone?.dwell ?? 0
            // A backlog of fixes comes all at once, so their own dates count too.
            let dated = time.seconds - (dwell.passage.crossing.time ?? time).seconds
            if moment.now >= dwell.since + needed || dated >= needed {
                passages.append(dwell.passage)
            } else {
                dwells[name] = dwell
                nextDwellEnd = min(nextDwellEnd ?? .infinity, dwell.since + needed)
            }
        }
        for passage in passages { put(passage.crossing.zone, isInside: passage.crossing.isInside) }
        return passages
    }

    /// Leaves zones with no fix outside: all of them, or all but those that `stays` picks.
    package mutating func leave(
        because reason: ZoneCrossing.Reason, at time: Timestamp, unless stays: (ExactText) -> Bool = { _ in false }
    ) -> [Passage] {
        let left = inside.filter { !stays($0) }
        self = Visitor(user, inside: inside.subtracting(left))
        return left.sorted().map { name in
            let crossing = ZoneCrossing(
                of: user, zone: name.text, isInside: false, time: time, position: nil, reason: reason)
            return Passage(crossing: crossing, lastBefore: nil)
        }
    }

    package mutating func put(_ zone: String, isInside: Bool) {
        if isInside { inside.insert(ExactText(zone)) } else { inside.remove(ExactText(zone)) }
    }
}
