import CSQLite

/// What went wrong with a database, in words for an operator.
package struct DatabaseProblem: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}

/// One SQLite file. This is the only module that sees the library.
package final class Database {
    package enum Value {
        case null
        case integer(Int)
        case text(String)

        package init(_ integer: Int?) { self = integer.map(Value.integer) ?? .null }
    }

    /// It is valid only within the call that it is given to.
    package struct Row {
        fileprivate let statement: OpaquePointer

        package func integer(_ column: Int32) -> Int? {
            sqlite3_column_type(statement, column) == SQLITE_NULL ? nil : Int(sqlite3_column_int64(statement, column))
        }

        package func text(_ column: Int32) -> String? {
            let start = sqlite3_column_text(statement, column)
            let bytes = UnsafeBufferPointer(start: start, count: Int(sqlite3_column_bytes(statement, column)))
            return start == nil ? nil : String(decoding: bytes, as: UTF8.self)
        }
    }

    /// `SQLITE_TRANSIENT`, which Swift cannot import.
    private static var copying: sqlite3_destructor_type { unsafeBitCast(-1, to: sqlite3_destructor_type.self) }

    package let path: String
    private var handle: OpaquePointer?
    private var statements: [String: OpaquePointer] = [:]

    /// The file is made if it is not there.
    package init(path: String) throws(DatabaseProblem) {
        self.path = path
        let flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX
        guard sqlite3_open_v2(path, &handle, flags, nil) == SQLITE_OK else { throw problem }
    }

    deinit {
        for statement in statements.values { sqlite3_finalize(statement) }
        sqlite3_close(handle)
    }

    /// How many rows the last statement has changed.
    package var changes: Int { Int(sqlite3_changes(handle)) }

    /// Several statements, whose rows are of no interest.
    package func execute(_ script: String) throws(DatabaseProblem) {
        guard sqlite3_exec(handle, script, nil, nil, nil) == SQLITE_OK else { throw problem }
    }

    /// One statement, which is compiled only once.
    package func run(_ sql: String, _ values: [Value] = [], each: (Row) -> Void = { _ in }) throws(DatabaseProblem) {
        let statement = try statement(for: sql)
        defer { sqlite3_reset(statement) }
        for (index, value) in zip(Int32(1)..., values) {
            switch value {
            case .null: sqlite3_bind_null(statement, index)
            case .integer(let integer): sqlite3_bind_int64(statement, index, Int64(integer))
            case .text(let text): sqlite3_bind_text(statement, index, text, Int32(text.utf8.count), Self.copying)
            }
        }
        while true {
            switch sqlite3_step(statement) {
            case SQLITE_ROW: each(Row(statement: statement))
            case SQLITE_DONE: return
            default: throw problem
            }
        }
    }

    package func rows<Item>(_ sql: String, _ values: [Value] = [], as read: (Row) -> Item?) throws(DatabaseProblem)
        -> [Item]
    {
        var items: [Item] = []
        try run(sql, values) { if let item = read($0) { items.append(item) } }
        return items
    }

    package func integer(_ sql: String, _ values: [Value] = []) throws(DatabaseProblem) -> Int? {
        try rows(sql, values) { $0.integer(0) }.first
    }

    /// All of it, or none.
    package func transaction(_ body: () throws(DatabaseProblem) -> Void) throws(DatabaseProblem) {
        try run("BEGIN IMMEDIATE")
        do {
            try body()
            try run("COMMIT")
        } catch {
            try? run("ROLLBACK")
            throw error
        }
    }

    private var problem: DatabaseProblem { DatabaseProblem("\(path): " + String(cString: sqlite3_errmsg(handle))) }

    private func statement(for sql: String) throws(DatabaseProblem) -> OpaquePointer {
        if let known = statements[sql] { return known }
        var compiled: OpaquePointer?
        guard sqlite3_prepare_v2(handle, sql, -1, &compiled, nil) == SQLITE_OK, let compiled else { throw problem }
        statements[sql] = compiled
        return compiled
    }
}
