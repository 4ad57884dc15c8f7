import BrokerProtocol
import Formats
import JSON
import MQTT
import Rooms
import Signals
import Text
import Time
import Tracks

/// Reads what is to be stored in the messages of the recorder's session.
struct Intake {
    /// The recorder's own word of the time, for its session to bring back.
    static let clockPath = "_gateways/_tracks/clock"
    static let clockInterval: Seconds = 5
    /// Beyond so many, every room is heard, or the list of filters would grow without bound.
    private static let mostRooms = 50

    var rules: RoomRules
    /// How far the session has come. A broker puts no time on a message, but heartbeats lie between the fixes.
    var clock: Timestamp
    private let topics: Topics
    private var recentEvents: RecentEvents
    /// Managed rooms whose end has been heard. Their devices may go on sending.
    private var endedRooms: Set<RoomName> = []

    init(rules: RoomRules, topics: Topics, clock: Timestamp) {
        self.rules = rules
        self.topics = topics
        self.clock = clock
        recentEvents = RecentEvents(capacity: min(rules.limits.eventIDs, 200_000))
    }

    /// The tombstones come first, so that their replay comes before any new fix.
    var subscriptions: [Subscription] {
        let named = rules.audiences.named.filter { $0.value?.tracks ?? 0 > 0 }.keys.sorted().map(\.text)
        let rooms = rules.audiences.template?.tracks ?? 0 > 0 || named.count > Self.mostRooms ? ["+"] : named
        let live =
            rooms.flatMap { ["\($0)/location/#", "\($0)/\(LatePayload.name)/+"] } + [Self.clockPath, "_gateways/+"]
            + (rules.hasManagedRooms ? rooms.map { "\($0)/settings" } : [])
        return [Subscription(topics.topic(below: TombstoneRecord.filter), mode: .withReplay)]
            + live.map { Subscription(topics.topic(below: $0), mode: .liveOnly) }
    }

    /// For messages that were not stored, and so will come again.
    mutating func forgetEvents() { recentEvents = RecentEvents(capacity: recentEvents.capacity) }

    /// One of the messages that were lost may have made a room again.
    mutating func forgetEndings() { endedRooms = [] }

    /// A message that `hasComeAgain` was stored before. Only a fix with a date is then known for the same one.
    mutating func read(
        _ message: Publication, hasComeAgain: Bool, at moment: Moment, into changes: inout [TrackStore.Change]
    ) {
        guard
            let incoming = try? Incoming(
                message, isReplay: false, topics: topics, limits: rules.appLimits, now: moment.wall)
        else { return }
        switch incoming {
        case .heartbeat, .table(Self.clockPath):
            guard let time = (try? JSONValue(parsing: message.payload))?["time"].flatMap({ Timestamp($0) }) else {
                return
            }
            clock = max(clock, min(time, moment.wall))
        case .table(let path) where path.matches(filter: TombstoneRecord.filter):
            guard let hash = try? TombstoneRecord.key(of: path),
                let tombstone = TombstoneRecord.value(in: message.payload, at: hash, under: rules)
            else { return }
            changes.append(.erasure(hash: hash, tombstone))
        case .table(let path) where path.matches(filter: SettingsRecord.filter):
            guard let room = try? SettingsRecord.key(of: path), rules.isManaged(room), message.isRetained else {
                return
            }
            if endedRooms.count >= rules.limits.rooms { forgetEndings() }
            if message.isDeletion { endedRooms.insert(room) } else { endedRooms.remove(room) }
        default:
            guard !message.isRestated, !message.isRenewal else { return }
            for (fix, room) in incoming.fixes {
                if let change = change(for: fix, in: room, hasComeAgain: hasComeAgain, at: moment) {
                    changes.append(change)
                }
            }
        }
    }

    /// Anyone can make up guests, so theirs are not recorded.
    private mutating func change(for heard: Signal, in room: RoomName, hasComeAgain: Bool, at moment: Moment)
        -> TrackStore.Change?
    {
        var fix = heard
        _ = fix.dropImplausibleTime(at: moment.wall)
        guard let position = fix.position, !fix.isGuest, let keep = rules.audiences[room]?.tracks, keep > 0,
            !(rules.isManaged(room) && endedRooms.contains(room))
        else { return nil }
        if fix.time == nil, hasComeAgain || recentEvents.isRepeat(fix, in: room, at: moment.now) { return nil }
        let isBehind = moment.wall.seconds - clock.seconds > 2 * Self.clockInterval
        let time = fix.time ?? (isBehind ? clock : moment.wall)
        guard moment.wall.seconds - time.seconds < keep else { return nil }
        return .fix(
            TrackPoint(position, at: time), of: RoomUser(fix.user, in: room), keep: keep, isUndated: fix.time == nil)
    }
}
