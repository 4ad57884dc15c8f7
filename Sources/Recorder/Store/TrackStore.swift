import Rooms
import SQLite
import Signals
import Time
import Tracks

/// Every recorded fix. A new one is appended to the index's table `recent`, which is cheap, and `Upkeep` later files many
/// at once under their days and devices.
final class TrackStore {
    enum Change {
        case fix(TrackPoint, of: RoomUser, keep: Seconds, isUndated: Bool)
        case erasure(hash: String, TombstoneRecord.Value)
    }

    struct Device {
        let id: Int
        var days: ClosedRange<Day>
    }

    private static let mostCachedDevices = 50_000

    let folder: TrackFolder
    var mostDevices = Int.max
    /// What the table `recent` holds, by device.
    private(set) var recent: [Int: [TrackPoint]] = [:]
    private(set) var recentCount = 0
    private(set) var deviceCount = 0
    /// Set when someone is erased, until `Upkeep` has seen to their fixes.
    var hasNewErasure = true
    private var devices: [RoomUser: Device] = [:]

    init(at path: String) throws(DatabaseProblem) {
        folder = try TrackFolder(at: path)
        try reload()
    }

    private var index: Database { folder.index }

    func state(_ key: String) throws(DatabaseProblem) -> String? {
        try index.rows("SELECT value FROM state WHERE key = ?", [.text(key)]) { $0.text(0) }.first
    }

    // MARK: Writing

    /// All of it is on the disk when this returns, or else none. It gives the number of fixes that had no room.
    @discardableResult func apply(_ changes: [Change], state: [String: String]) throws(DatabaseProblem) -> Int {
        var refused = 0
        do {
            try index.transaction { () throws(DatabaseProblem) in
                for change in changes {
                    switch change {
                    case .fix(let point, let key, let keep, let isUndated):
                        if try !append(point, of: key, keep: keep, isUndated: isUndated) { refused += 1 }
                    case .erasure(let hash, let tombstone): try erase(hash, by: tombstone)
                    }
                }
                for (key, value) in state {
                    try index.run("INSERT OR REPLACE INTO state VALUES (?, ?)", [.text(key), .text(value)])
                }
            }
        } catch {
            try? reload()
            throw error
        }
        return refused
    }

    /// Reads again all that is held in memory, after the index has been changed in another way.
    func reload() throws(DatabaseProblem) {
        (devices, recent, recentCount) = ([:], [:], 0)
        deviceCount = try index.integer("SELECT count(*) FROM devices") ?? 0
        try index.run("SELECT \(TrackPoint.columns), device FROM recent") { row in
            recent[row.integer(7) ?? 0, default: []].append(TrackPoint(row))
            recentCount += 1
        }
    }

    private func append(_ heard: TrackPoint, of key: RoomUser, keep: Seconds, isUndated: Bool) throws(DatabaseProblem)
        -> Bool
    {
        var point = heard
        var found = try device(of: key)
        if found == nil { found = try add(key, on: point.day, keep: keep) }
        guard var device = found else { return false }
        // Several that have come at once keep their order.
        if isUndated, let last = recent[device.id]?.last?.time, (0..<10_000).contains(last - point.time) {
            point.time = last + 1
        }
        if !device.days.contains(point.day) {
            device.days = min(device.days.lowerBound, point.day)...max(device.days.upperBound, point.day)
            devices[key] = device
            try index.run(
                "UPDATE devices SET first_day = ?, last_day = ? WHERE id = ?",
                [.integer(device.days.lowerBound), .integer(device.days.upperBound), .integer(device.id)])
        }
        try index.run("INSERT INTO recent VALUES (?, ?, ?, ?, ?, ?, ?, ?)", point.values(of: device.id))
        recent[device.id, default: []].append(point)
        recentCount += 1
        return true
    }

    private func add(_ key: RoomUser, on day: Day, keep: Seconds) throws(DatabaseProblem) -> Device? {
        guard deviceCount < mostDevices else { return nil }
        let names = [key.room.text, key.user.text, TombstoneRecord.hash(of: key), TombstoneRecord.hash(of: key.room)]
        try index.run(
            "INSERT INTO devices VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            names.map(Database.Value.text) + [Int(keep), day, day].map(Database.Value.integer))
        deviceCount += 1
        return try device(of: key)
    }

    /// A device with no name cannot be asked for, and `Upkeep` deletes its fixes. An erasure that is heard again does nothing.
    private func erase(_ hash: String, by tombstone: TombstoneRecord.Value) throws(DatabaseProblem) {
        guard try !hasErased(hash, since: tombstone.time) else { return }
        // It must be known for as long as the broker may replay it.
        let until = tombstone.hidesReplays ? Int.max : tombstone.until.milliseconds
        try index.run(
            "INSERT OR REPLACE INTO erasures VALUES (?, ?, ?)",
            [.text(hash), .integer(tombstone.time.milliseconds), .integer(until)])
        try index.run(
            "UPDATE devices SET room = NULL, user = NULL, user_hash = NULL, room_hash = NULL WHERE user_hash = ?1 OR room_hash = ?1",
            [.text(hash)])
        guard index.changes > 0 else { return }
        devices = [:]
        hasNewErasure = true
    }

    // MARK: Reading

    func hasErased(_ hash: String, since time: Timestamp) throws(DatabaseProblem) -> Bool {
        try index.integer("SELECT time FROM erasures WHERE hash = ?", [.text(hash)]) ?? 0 >= time.milliseconds
    }

    func device(of key: RoomUser) throws(DatabaseProblem) -> Device? {
        if let known = devices[key] { return known }
        if devices.count >= Self.mostCachedDevices { devices = [:] }
        let found = try index.rows(
            "SELECT id, first_day, last_day FROM devices WHERE user_hash = ?", [.text(TombstoneRecord.hash(of: key))]
        ) { row in
            Device(id: row.integer(0) ?? 0, days: (row.integer(1) ?? 0)...(row.integer(2) ?? 0))
        }
        devices[key] = found.first
        return found.first
    }

    /// In order. While they are being filed, some are in both places.
    func points(of device: Device, on day: Day, in span: ClosedRange<Timestamp>, atMost limit: Int)
        throws(DatabaseProblem) -> [TrackPoint]
    {
        let unfiled = recent[device.id]?.filter { $0.day == day && span.contains($0.timestamp) } ?? []
        guard folder.days.contains(day) else { return unfiled.sortedWithoutRepeats() }
        let filed = try folder.file(of: day).rows(
            "SELECT \(TrackPoint.columns) FROM fixes WHERE device = ? AND time BETWEEN ? AND ? ORDER BY time, lat, lon LIMIT ?",
            [device.id, span.lowerBound.milliseconds, span.upperBound.milliseconds, limit].map(Database.Value.integer),
            as: TrackPoint.init)
        return unfiled.isEmpty ? filed : (filed + unfiled).sortedWithoutRepeats()
    }

    /// The last one before that time on that day, and the first one after it, among others.
    func points(of device: Device, on day: Day, around moment: Timestamp) throws(DatabaseProblem) -> [TrackPoint] {
        var points = recent[device.id]?.filter { $0.day == day } ?? []
        guard folder.days.contains(day) else { return points }
        for side in ["time <= ? ORDER BY time DESC", "time >= ? ORDER BY time"] {
            let sql = "SELECT \(TrackPoint.columns) FROM fixes WHERE device = ? AND \(side) LIMIT 1"
            points += try folder.file(of: day).rows(
                sql, [.integer(device.id), .integer(moment.milliseconds)], as: TrackPoint.init)
        }
        return points
    }
}
