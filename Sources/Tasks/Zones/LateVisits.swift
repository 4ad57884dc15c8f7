import Containers
import Crypto
import Rooms
import Signals
import Text
import Time
import Zones

/// Gathers each user's late fixes, and once they have paused tells the outputs of the visits among them.
final class LateVisits {
    private final class Pending {
        var fixes: [Fix] = []
        var writtenCount = 0
        var rows: Set<LateFixRecord.Key> = []
        var lastHeard: Seconds = 0
        /// The visits already reported from these fixes. They are kept here because the user's history may have no room
        /// for them all.
        var told: [VisitSpan] = []
    }

    private static let pause: Seconds = 3
    /// A visit at the very start or end of the fixes waits so long for more of them.
    private static let patience: Seconds = 30
    /// With more, a user's are judged without waiting.
    private static let mostOfUser = 2 * AppLimits.mostFixesInBatch
    private static let mostInAll = 500_000

    private unowned let hub: Hub
    private let zones: RoomZones
    private let histories: ZoneHistories
    private let table: RetainedTable<LateFixRecord>
    private var pending: [RoomUser: Pending] = [:]
    private var unwritten: Set<RoomUser> = []
    private var due = Deadlines<RoomUser>()
    private var fixCount = 0

    init(_ hub: Hub, zones: RoomZones, histories: ZoneHistories, table: RetainedTable<LateFixRecord>) {
        self.hub = hub
        self.zones = zones
        self.histories = histories
        self.table = table
        table.walkKeys().forEach(adopt)
    }

    private var now: Seconds { hub.scheduler.now }

    func add(_ fix: Signal, in room: RoomName) {
        guard zones[room] != nil, let position = fix.position, !fix.isGuest else { return }
        let key = RoomUser(fix.user, in: room)
        var place = Position(lat: position.lat, lon: position.lon)
        place.accuracy = position.accuracy
        let held = hold([Fix(place, at: fix.time)], of: key)
        unwritten.insert(key)
        if held.fixes.count >= Self.mostOfUser || fixCount > Self.mostInAll { due.set(key, at: 0) }
    }

    /// For a row that another leader has written.
    func adopt(_ row: LateFixRecord.Key) {
        guard let fixes = table[row], pending[row.user]?.rows.contains(row) != true else { return }
        write()
        let held = hold(fixes, of: row.user)
        held.rows.insert(row)
        held.writtenCount = held.fixes.count
    }

    /// Stores the fixes that are not in the table yet. It must be called before their messages are acknowledged, or a
    /// crash would lose them.
    func write() {
        for key in unwritten {
            guard let held = pending[key] else { continue }
            for start in stride(from: held.writtenCount, to: held.fixes.count, by: LateFixRecord.fixesInRow) {
                let row = LateFixRecord.Key(user: key, row: randomBytes(6).hex)
                table.set(Array(held.fixes[start...].prefix(LateFixRecord.fixesInRow)), for: row, pace: .always)
                held.rows.insert(row)
            }
            held.writtenCount = held.fixes.count
        }
        unwritten = []
    }

    func tick() {
        // The rest of them may be in the backlog.
        guard !hub.feed.isBehind || fixCount > Self.mostInAll else { return }
        while let key = due.popExpired(at: now) { judge(key) }
    }

    func drop(_ key: RoomUser) {
        guard let held = pending.removeValue(forKey: key) else { return }
        due.cancel(key)
        fixCount -= held.fixes.count
        for row in held.rows { table.set(nil, for: row, pace: .always) }
    }

    func dropAll(in room: RoomName) { pending.keys.filter { $0.room == room }.forEach(drop) }

    private func hold(_ fixes: [Fix], of key: RoomUser) -> Pending {
        let held = pending[key] ?? Pending()
        pending[key] = held
        held.fixes += fixes
        held.lastHeard = now
        fixCount += fixes.count
        due.set(key, at: now + Self.pause)
        return held
    }

    private func judge(_ key: RoomUser) {
        guard let held = pending[key], let map = zones[key.room] else { return drop(key) }
        let count = held.fixes.count
        let isLast = now >= held.lastHeard + Self.patience || count >= Self.mostOfUser || fixCount > Self.mostInAll
        var finder = VisitFinder(
            held.fixes, of: key.user, among: map, under: hub.locationRules(in: key.room),
            beside: histories[key]?.visits ?? [])
        hub.feed.inSlices { [self] in
            if finder.step() { return true }
            guard pending[key] === held else { return false }
            let earlier = histories[key]?.visits ?? []
            for visit in finder.visits where visit.isWhole || isLast {
                tell(of: visit, by: key, held, unlessAmong: earlier)
            }
            guard held.fixes.count == count else { return false }
            if isLast {
                histories.write()
                drop(key)
            } else {
                due.set(key, at: held.lastHeard + Self.patience)
            }
            return false
        }
    }

    private func tell(of visit: PastVisit, by key: RoomUser, _ held: Pending, unlessAmong earlier: [VisitSpan]) {
        let since = hub.visits[visit.entering.visit(in: key.room)]?.time
        // One that is open and not the present one has ended under a leader that died.
        var known = (held.told + earlier).map { span in
            span.after != nil || span.first == since
                ? span : VisitSpan(zone: span.zone, before: span.before, first: span.first, after: span.first)
        }
        if let since { known.append(VisitSpan(zone: visit.span.zone, before: nil, first: since)) }
        guard !known.contains(where: visit.isPart) else { return }
        var entering = visit.entering
        entering.eventID = entering.id(in: key.room)
        var leaving = visit.leaving.following(entering)
        leaving.eventID = ZoneCrossing.id(ofLeavingAfter: entering)
        for var crossing in [entering, leaving] {
            crossing.isLate = true
            hub.feed.deliver(.zone(crossing), in: .room(key.room))
        }
        var span = visit.span
        span.after = leaving.time
        held.told.append(span)
        histories.change(key) { $0.visits.append(span) }
    }
}

extension ZoneCrossing {
    /// Of an entering by a fix with a date. It is the same whenever that fix is judged.
    func id(in room: RoomName) -> String {
        let place = position.map { Coordinate($0).description } ?? ""
        return TaskFeed.id(of: Bytes("\(room) \(user) \(zone) \(time?.milliseconds ?? 0) \(place)"))
    }

    /// A leaving may have no message behind it, so it is named after its entering.
    static func id(ofLeavingAfter entering: ZoneCrossing?) -> String? {
        entering?.eventID.map { TaskFeed.id(of: Bytes("left " + $0)) }
    }
}
