import Glibc
import SQLite
import Text
import Time
import Tracks

/// Days since 1970, in UTC.
typealias Day = Int

extension TrackPoint {
    static let columns = "time, lat, lon, accuracy, altitude, speed, heading"

    /// From a row that begins with the `columns`.
    init(_ row: Database.Row) {
        func number(_ column: Int32) -> Int32? { row.integer(column).map(Int32.init(truncatingIfNeeded:)) }
        self.init(
            time: row.integer(0) ?? 0, lat: number(1) ?? 0, lon: number(2) ?? 0, accuracy: number(3),
            altitude: number(4), speed: number(5),
            heading: number(6))
    }

    var day: Day { timestamp.day }

    func values(of device: Int) -> [Database.Value] {
        [.integer(device), .integer(time)]
            + [lat, lon, accuracy, altitude, speed, heading].map { Database.Value($0.map(Int.init)) }
    }
}

extension Timestamp {
    var day: Day { milliseconds / 86_400_000 }
}

/// The recorder's files: an index, and one for each day. docs/devices/tracks.md has their schema.
final class TrackFolder {
    private static let formatVersion = 1
    private static let mostOpenDays = 4
    private static let fixColumns = """
        device INTEGER NOT NULL, time INTEGER NOT NULL, lat INTEGER NOT NULL, lon INTEGER NOT NULL,
        accuracy INTEGER, altitude INTEGER, speed INTEGER, heading INTEGER
        """

    let index: Database
    private(set) var days: Set<Day> = []
    private let path: String
    /// The one that was used last comes last.
    private var openDays: [(day: Day, file: Database)] = []

    /// It stays locked for as long as this process runs.
    init(at path: String) throws(DatabaseProblem) {
        self.path = path
        try Self.lock(path)
        index = try Self.open(
            path + "/index.sqlite",
            schema: """
                CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
                CREATE TABLE devices (
                    id INTEGER PRIMARY KEY, room TEXT, user TEXT, user_hash TEXT, room_hash TEXT,
                    keep INTEGER NOT NULL, first_day INTEGER NOT NULL, last_day INTEGER NOT NULL);
                CREATE UNIQUE INDEX devices_by_user ON devices (user_hash);
                CREATE INDEX devices_by_room ON devices (room_hash);
                CREATE TABLE erasures (hash TEXT PRIMARY KEY, time INTEGER NOT NULL, until INTEGER NOT NULL) WITHOUT ROWID;
                CREATE TABLE recent (\(Self.fixColumns));
                """)
        guard let listing = opendir(path) else { throw Self.problem("list", path) }
        defer { closedir(listing) }
        while let entry = readdir(listing) {
            let name =
                entry.pointer(to: \.d_name).map {
                    String(cString: UnsafeRawPointer($0).assumingMemoryBound(to: CChar.self))
                } ?? ""
            if let start = name.removing(suffix: ".sqlite").flatMap({ Timestamp(iso8601: $0 + "T00:00:00Z") }) {
                days.insert(start.day)
            }
        }
    }

    /// It is made if it is not there.
    func file(of day: Day) throws(DatabaseProblem) -> Database {
        if let last = openDays.last, last.day == day { return last.file }
        let file =
            if let place = openDays.firstIndex(where: { $0.day == day }) {
                openDays.remove(at: place).file
            } else {
                try Self.open(
                    path(of: day),
                    schema:
                        "CREATE TABLE fixes (\(Self.fixColumns), PRIMARY KEY (device, time, lat, lon)) WITHOUT ROWID;")
            }
        days.insert(day)
        openDays = openDays.suffix(Self.mostOpenDays - 1) + [(day, file)]
        return file
    }

    /// After this, the `.sqlite` files are whole without the logs beside them, unless another program is reading.
    func emptyLogs() {
        for file in [index] + openDays.map(\.file) { _ = try? file.integer("PRAGMA wal_checkpoint(TRUNCATE)") }
    }

    func delete(_ day: Day) throws(DatabaseProblem) {
        openDays.removeAll { $0.day == day }
        for file in ["-wal", "-shm", ""].map({ path(of: day) + $0 }) {
            guard unlink(file) == 0 || errno == ENOENT else { throw Self.problem("delete", file) }
        }
        days.remove(day)
    }

    private func path(of day: Day) -> String {
        "\(path)/\(Timestamp(milliseconds: day * 86_400_000).description.prefix(10)).sqlite"
    }

    private static func open(_ path: String, schema: String) throws(DatabaseProblem) -> Database {
        let file = try Database(path: path)
        let version = try file.integer("PRAGMA user_version") ?? 0
        guard version <= formatVersion else {
            throw DatabaseProblem(
                "\(path) is of format \(version), which a later release has written. This one reads format \(formatVersion)"
            )
        }
        // Small pages, since each device's few new fixes cost a page of their own.
        try file.execute(
            """
            PRAGMA page_size = 2048; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
            PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304;
            """)
        if version == 0 {
            try file.transaction { () throws(DatabaseProblem) in
                try file.execute(schema + "PRAGMA user_version = \(formatVersion)")
            }
        }
        return file
    }

    private static func lock(_ path: String) throws(DatabaseProblem) {
        let levels = path.fields(separatedBy: "/")
        for count in 1...levels.count { mkdir(levels.prefix(count).joined(separator: "/"), 0o700) }
        let descriptor = Glibc.open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
        guard descriptor >= 0 else { throw problem("make or open", path) }
        guard flock(descriptor, LOCK_EX | LOCK_NB) == 0 else {
            throw DatabaseProblem("another recorder is using \(path)")
        }
    }

    private static func problem(_ deed: String, _ path: String) -> DatabaseProblem {
        DatabaseProblem("cannot \(deed) \(path): " + String(cString: strerror(errno)))
    }
}

extension Database {
    /// Larger files take too long to rebuild.
    private static let largestToRebuild = 16 << 20

    /// Leaves nothing of what has been deleted, in the file or in its log.
    func scrub() throws(DatabaseProblem) {
        // Deleted rows are overwritten, but copies of them may linger where pages were once split.
        let size = try (integer("PRAGMA page_count") ?? 0) * (integer("PRAGMA page_size") ?? 0)
        if size <= Self.largestToRebuild { try execute("VACUUM") }
        guard try integer("PRAGMA wal_checkpoint(TRUNCATE)") == 0 else {
            throw DatabaseProblem(
                "\(path): another program is reading it, so what was deleted cannot be overwritten yet")
        }
    }
}
