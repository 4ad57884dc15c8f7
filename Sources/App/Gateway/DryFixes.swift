import Signals
import Text
import Time
import Zones

/// What `gangway try` remembers from one fix of a message to the next. Each user begins with no position, in no zone.
struct DryFixes {
    private var sorter = FixSorter()
    private var pins: [RoomUser: LastFix] = [:]
    private var visitors: [RoomUser: Visitor] = [:]
    private var enterings: [ZoneVisit: ZoneCrossing] = [:]

    mutating func sort(_ fixes: [Signal], of key: RoomUser, under configuration: Configuration) -> FixSorter.Outcome {
        let rules = configuration.roomRules.audience(of: key.room).location
        let outcome = sorter.sort(
            fixes, of: key, after: pins[key], under: rules, ttl: configuration.mqtt.presence.locationTTL,
            now: Clock.wall)
        pins[key] = outcome.fresh.last.map { LastFix($0) } ?? pins[key]
        return outcome
    }

    mutating func judge(_ fix: Signal, of key: RoomUser, under configuration: Configuration) -> (
        crossings: [ZoneCrossing], isDwelling: Bool
    ) {
        guard let map = configuration.zones[key.room]?.map, let position = fix.position else { return ([], false) }
        var visitor = visitors[key] ?? Visitor(key.user)
        let passages = visitor.judge(
            Fix(position, at: fix.time), among: map, reason: visitors[key] == nil ? .first : nil,
            at: Moment(now: 0, wall: Clock.wall))
        visitors[key] = visitor
        let crossings = passages.map(\.crossing).map { crossing in
            let entering = enterings.updateValue(crossing, forKey: crossing.visit(in: key.room))
            return crossing.isInside ? crossing : crossing.following(entering)
        }
        return (crossings, visitor.nextDwellEnd != nil)
    }
}
