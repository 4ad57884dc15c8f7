import Signals
import Text
import Time

/// Which of a room's zones one user is in, and which crossings their positions make.
struct Visitor {
    /// A crossing that counts once the user has stayed on that side for the zone's `dwell`.
    private struct Dwell {
        let crossing: ZoneCrossing
        let since: Seconds
    }

    var inside: Set<ExactText>
    private var dwells: [ExactText: Dwell] = [:]
    /// When to judge the same position again, since a tracker that is parked may fall silent.
    private(set) var nextDwellEnd: Seconds?

    init(inside: Set<ExactText> = []) { self.inside = inside }

    /// Leavings come first. `reason` says why the user may be on another side without having been seen to pass the edge.
    mutating func judge(
        _ location: Signal, among map: ZoneMap, reason: ZoneCrossing.Reason?, at clock: @autoclosure () -> Moment
    ) -> [ZoneCrossing] {
        guard let position = location.position else { return [] }
        let covering = map.names(at: Coordinate(position))
        guard covering != inside || !dwells.isEmpty else { return [] }

        let left = inside.subtracting(covering).filter { map[$0]?.keeps(position) != true }
        let earlier = dwells
        let moment = clock()
        let time = location.time ?? moment.wall
        var crossings: [ZoneCrossing] = []
        dwells = [:]
        nextDwellEnd = nil
        for name in left.sorted() + covering.subtracting(inside).sorted() {
            let isEntering = !inside.contains(name)
            let why = map[name] == nil ? .edited : reason == .first && !isEntering ? nil : reason
            let crossing = ZoneCrossing(
                of: location.user, zone: name.text, isInside: isEntering, time: why == .edited ? moment.wall : time,
                position: position, reason: why)
            let begun = earlier[name].flatMap { $0.crossing.isInside == isEntering ? $0 : nil }
            let dwell = begun ?? Dwell(crossing: crossing, since: moment.now)
            let needed = map[name]?.dwell ?? 0
            // A backlog of fixes comes all at once, so their own dates count too.
            let dated = time.seconds - (dwell.crossing.time ?? time).seconds
            if moment.now >= dwell.since + needed || dated >= needed {
                crossings.append(dwell.crossing)
            } else {
                dwells[name] = dwell
                nextDwellEnd = min(nextDwellEnd ?? .infinity, dwell.since + needed)
            }
        }
        for crossing in crossings { put(crossing.zone, isInside: crossing.isInside) }
        return crossings
    }

    /// Leaves every zone at once.
    mutating func leave(as user: UserID, because reason: ZoneCrossing.Reason, at time: Timestamp) -> [ZoneCrossing] {
        defer { self = Visitor() }
        return inside.sorted().map {
            ZoneCrossing(of: user, zone: $0.text, isInside: false, time: time, position: nil, reason: reason)
        }
    }

    mutating func put(_ zone: String, isInside: Bool) {
        if isInside { inside.insert(ExactText(zone)) } else { inside.remove(ExactText(zone)) }
    }
}
