import Glibc
import JSON
import Text
import Time

/// One line an entry, as text or JSON.
///
/// A peer can neither forge a line, since control characters are escaped, nor flood the log, since each call site
/// has a budget and what exceeds it is only counted. Nor can a reader that has stalled stop us: its lines are dropped.
package final class Log {
    package enum Level: String, CaseIterable, Sendable {
        case debug, info, warning, error

        fileprivate var rank: Int { Self.allCases.firstIndex(of: self) ?? 0 }
    }

    package enum Format: String, CaseIterable, Sendable { case text, json }

    package struct Settings: Equatable, Sendable {
        package var level = Level.info
        package var format = Format.text

        package init() {}
    }

    private struct Site: Hashable {
        let file: String
        let line: Int
    }

    private struct Budget {
        var lines = RateLimit(perSecond: 1, burst: 20)
        var suppressed = 0
    }

    private static let longestMessage = 2000

    package var settings = Settings()
    package private(set) var droppedLines = 0
    /// False if it had no room for the line.
    private let sink: (Bytes) -> Bool
    private var unreportedDrops = 0
    private var budgets: [Site: Budget] = [:]

    package init(sink: @escaping (Bytes) -> Void) {
        self.sink = {
            sink($0)
            return true
        }
    }

    /// To standard error. Making that non-blocking would change it for every process that shares it.
    package init() {
        sink = { line in
            var request = pollfd(fd: STDERR_FILENO, events: Int16(POLLOUT), revents: 0)
            return poll(&request, 1, 0) == 1 && Glibc.write(STDERR_FILENO, line, line.count) > 0
        }
    }

    package func debug(_ message: @autoclosure () -> String, file: String = #fileID, line: Int = #line) {
        write(.debug, message, from: Site(file: file, line: line))
    }

    package func info(_ message: @autoclosure () -> String, file: String = #fileID, line: Int = #line) {
        write(.info, message, from: Site(file: file, line: line))
    }

    package func warning(_ message: @autoclosure () -> String, file: String = #fileID, line: Int = #line) {
        write(.warning, message, from: Site(file: file, line: line))
    }

    package func error(_ message: @autoclosure () -> String, file: String = #fileID, line: Int = #line) {
        write(.error, message, from: Site(file: file, line: line))
    }

    private func write(_ level: Level, _ message: () -> String, from site: Site) {
        guard level.rank >= settings.level.rank else { return }
        var budget = budgets[site, default: Budget()]
        defer { budgets[site] = budget }
        guard budget.lines.admits(at: Clock.monotonic) else {
            budget.suppressed += 1
            return
        }
        var notes = budget.suppressed > 0 ? " (\(budget.suppressed) similar lines were left out)" : ""
        if unreportedDrops > 0 { notes += " (\(unreportedDrops) lines were dropped: the log was not being read)" }
        budget.suppressed = 0
        if sink(line(level, message().unicodeScalars.prefix(Self.longestMessage), notes: notes)) {
            unreportedDrops = 0
        } else {
            unreportedDrops += 1
            droppedLines += 1
        }
    }

    /// No longer than a pipe that has any room takes without blocking.
    private func line(_ level: Level, _ message: Substring.UnicodeScalarView, notes: String) -> Bytes {
        let text = String(message) + notes
        let line: Bytes
        switch settings.format {
        case .text:
            line = Bytes("\(Clock.wall) \(level.rawValue) \(text.unicodeScalars.map(Self.printable).joined())\n")
        case .json:
            let entry: JSONObject = ["time": Clock.wall, "level": level.rawValue, "message": text]
            line = entry.json.encoded(asciiOnly: true) + Bytes("\n")
        }
        return line.count <= PIPE_BUF ? line : self.line(level, message.prefix(message.count / 2), notes: notes)
    }

    private static func printable(_ scalar: Unicode.Scalar) -> String {
        switch scalar.value {
        // Controls, line separators, and the marks that reorder a line on screen.
        case ..<0x20, 0x7F...0x9F, 0x2028...0x202E, 0x2066...0x2069: scalar.escaped(asASCII: true)
        default: String(scalar)
        }
    }
}
