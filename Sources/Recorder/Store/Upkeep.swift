import Containers
import SQLite
import Signals
import Telemetry
import Time
import Tracks

/// Files recent fixes under their days, and deletes those that are too old or erased. It takes short steps, between which
/// recording goes on, and does one job at a time. A job that is cut short is begun again.
final class Upkeep {
    private typealias Step = () throws -> Void

    private struct Expiry {
        let device: Int
        /// Those that are to go.
        let days: Range<Day>
        let isLast: Bool
        let isErased: Bool
    }

    /// Filing costs a page for each device, so it waits until they have this many fixes each, within these bounds.
    private static let fixesOfDevice = 16
    private static let filingSizes = 20_000...200_000
    private static let filingInterval: Seconds = 300
    private static let fixesInStep = 4000
    private static let devicesInStep = 20
    private static let pauseAfterFailure: Seconds = 4

    /// How long a room keeps its tracks, if bridge.yml still says.
    var keep: (RoomName) -> Seconds? = { _ in nil } { didSet { nextExpiry = 0 } }
    /// Why its last job failed, until one has succeeded.
    private(set) var problem: String?
    private let store: TrackStore
    private let scheduler: any Scheduler
    private let log: Log
    private let slicedWork: SlicedWork
    private var steps = Queue<Step>()
    private var nextFiling: Seconds
    private var nextExpiry: Seconds = 0
    private var pausedUntil: Seconds = 0
    /// Those whose files have failed in the present job. The others are still seen to.
    private var damagedDays: [Day: DatabaseProblem] = [:]

    init(_ store: TrackStore, scheduler: any Scheduler, log: Log) {
        self.store = store
        self.scheduler = scheduler
        self.log = log
        slicedWork = SlicedWork(.control, on: scheduler)
        nextFiling = scheduler.now + Self.filingInterval
    }

    /// Recent fixes are held in memory too, so no more can be taken until some have been filed.
    var isSwamped: Bool { store.recentCount > 2 * Self.filingSizes.upperBound }

    private var folder: TrackFolder { store.folder }

    func tick() {
        guard steps.isEmpty, scheduler.now >= pausedUntil else { return }
        let due = min(
            max(store.recent.count * Self.fixesOfDevice, Self.filingSizes.lowerBound), Self.filingSizes.upperBound)
        let isFilingDue = store.recentCount >= due || scheduler.now >= nextFiling
        if isFilingDue { planFiling() }
        if store.hasNewErasure || scheduler.now >= nextExpiry { steps.append(planExpiry) }
        if !steps.isEmpty { slicedWork.repeatedly(takeStep) }
    }

    /// For a recorder that is stopping, so that whoever reads the days' files finds every fix there.
    func fileAll() {
        while takeStep() {}
        planFiling()
        while takeStep() {}
    }

    private func takeStep() -> Bool {
        guard let step = steps.popFirst() else { return false }
        do {
            try step()
            if steps.isEmpty { problem = nil }
        } catch {
            if problem != "\(error)" { log.error("tracks: cannot file or delete fixes, and will try again: \(error)") }
            problem = "\(error)"
            steps = Queue()
            store.hasNewErasure = true
            pausedUntil = scheduler.now + Self.pauseAfterFailure
        }
        return !steps.isEmpty
    }

    // MARK: Filing

    private func planFiling() {
        nextFiling = scheduler.now + Self.filingInterval
        guard store.recentCount > 0 else { return }
        steps.append { [self] in
            let lastRow = try folder.index.integer("SELECT max(rowid) FROM recent") ?? 0
            var byDay: [Day: [(device: Int, point: TrackPoint)]] = [:]
            for (device, points) in store.recent.sorted(by: { $0.key < $1.key }) {
                for point in points.sorted() { byDay[point.day, default: []].append((device, point)) }
            }
            for (day, fixes) in byDay {
                for start in stride(from: 0, to: fixes.count, by: Self.fixesInStep) {
                    steps.append { [self] in try file(fixes[start...].prefix(Self.fixesInStep), under: day) }
                }
            }
            steps.append { [self] in
                try folder.index.run("DELETE FROM recent WHERE rowid <= ?", [.integer(lastRow)])
                try store.reload()
            }
        }
    }

    private func file(_ fixes: ArraySlice<(device: Int, point: TrackPoint)>, under day: Day) throws(DatabaseProblem) {
        let file = try folder.file(of: day)
        try file.transaction { () throws(DatabaseProblem) in
            for (device, point) in fixes {
                try file.run("INSERT OR IGNORE INTO fixes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", point.values(of: device))
            }
        }
    }

    // MARK: Deleting

    /// A day goes once all of it is too old.
    private func planExpiry() throws(DatabaseProblem) {
        let now = scheduler.wall
        store.hasNewErasure = false
        damagedDays = [:]
        nextExpiry = scheduler.now + 600
        try noteKeeping()
        var earliestKept = Day.max
        let expiries = try folder.index.rows("SELECT id, keep, first_day, last_day, user IS NULL FROM devices") {
            row -> Expiry? in
            let (first, end, isErased) = (row.integer(2) ?? 0, (row.integer(3) ?? 0) + 1, row.integer(4) == 1)
            let kept = isErased ? end : min(max(now.adding(-Seconds(row.integer(1) ?? 0)).day, first), end)
            if kept < end { earliestKept = min(earliestKept, kept) }
            return kept > first
                ? Expiry(device: row.integer(0) ?? 0, days: first..<kept, isLast: kept == end, isErased: isErased) : nil
        }
        try folder.index.run("DELETE FROM erasures WHERE until < ?", [.integer(now.adding(-86_400).milliseconds)])
        guard !expiries.isEmpty else { return try scrubIndex() }
        // At once, since a late fix could otherwise come for a day that is about to go whole.
        for day in folder.days where day < earliestKept && expiries.contains(where: { $0.days.contains(day) }) {
            try folder.delete(day)
        }
        for day in folder.days.sorted() { planDeleting(expiries.filter { $0.days.contains(day) }, on: day) }
        steps.append { [self] in try finish(expiries) }
    }

    /// A room that loses its `tracks` keeps what it has for as long as it last said.
    private func noteKeeping() throws(DatabaseProblem) {
        let rooms = try folder.index.rows("SELECT DISTINCT room, room_hash, keep FROM devices") {
            row -> [Database.Value]? in
            guard let time = row.text(0).flatMap(RoomName.init).flatMap(keep), Int(time) != row.integer(2) else {
                return nil
            }
            return [.integer(Int(time)), .text(row.text(1) ?? "")]
        }
        for values in rooms { try folder.index.run("UPDATE devices SET keep = ? WHERE room_hash = ?", values) }
    }

    private func planDeleting(_ expiries: [Expiry], on day: Day) {
        func plan(_ work: @escaping (Database) throws -> Void) {
            steps.append { [self] in
                do { if damagedDays[day] == nil { try work(folder.file(of: day)) } } catch {
                    damagedDays[day] = DatabaseProblem("\(error)")
                }
            }
        }
        for start in stride(from: 0, to: expiries.count, by: Self.devicesInStep) {
            plan { file in
                try file.transaction { () throws(DatabaseProblem) in
                    for expiry in expiries[start...].prefix(Self.devicesInStep) {
                        try file.run("DELETE FROM fixes WHERE device = ?", [.integer(expiry.device)])
                    }
                }
            }
        }
        if expiries.contains(where: \.isErased) { plan { try $0.scrub() } }
    }

    private func finish(_ expiries: [Expiry]) throws(DatabaseProblem) {
        let index = folder.index
        try index.transaction { () throws(DatabaseProblem) in
            for expiry in expiries where !damagedDays.keys.contains(where: expiry.days.contains) {
                let values = [expiry.device, expiry.days.upperBound].map(Database.Value.integer)
                // It may have sent another fix meanwhile.
                if expiry.isLast { try index.run("DELETE FROM devices WHERE id = ? AND last_day < ?", values) }
                try index.run("UPDATE devices SET first_day = max(first_day, ?2) WHERE id = ?1", values)
            }
            try index.run(
                "DELETE FROM recent WHERE coalesce((SELECT user IS NULL OR first_day * 86400000 > time FROM devices WHERE id = device), 1)"
            )
            if expiries.contains(where: \.isErased) {
                try index.run("INSERT OR REPLACE INTO state VALUES ('unscrubbed', '')")
            }
        }
        try store.reload()
        try scrubIndex()
        if let problem = damagedDays.values.first { throw problem }
    }

    private func scrubIndex() throws(DatabaseProblem) {
        guard try store.state("unscrubbed") != nil else { return }
        try folder.index.scrub()
        try folder.index.run("DELETE FROM state WHERE key = 'unscrubbed'")
    }
}
