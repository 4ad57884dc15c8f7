import Glibc
import JSON
import Text
import Time

/// One line an entry, as text or JSON.
///
/// A peer can neither forge a line, since control characters are escaped, nor flood the log, since each call site
/// has a budget and what exceeds it is only counted.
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
    private let sink: (Bytes) -> Void
    private var budgets: [Site: Budget] = [:]

    package init(sink: @escaping (Bytes) -> Void = { _ = Glibc.write(STDERR_FILENO, $0, $0.count) }) {
        self.sink = sink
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
        var text = String(String.UnicodeScalarView(message().unicodeScalars.prefix(Self.longestMessage)))
        if budget.suppressed > 0 { text += " (\(budget.suppressed) similar lines were left out)" }
        budget.suppressed = 0
        switch settings.format {
        case .text:
            sink(Bytes("\(Clock.wall) \(level.rawValue) \(text.unicodeScalars.map(Self.printable).joined())\n"))
        case .json:
            let entry: JSONObject = ["time": Clock.wall, "level": level.rawValue, "message": text]
            sink(entry.json.encoded(asciiOnly: true) + Bytes("\n"))
        }
    }

    private static func printable(_ scalar: Unicode.Scalar) -> String {
        switch scalar.value {
        // Controls, line separators, and the marks that reorder a line on screen.
        case ..<0x20, 0x7F...0x9F, 0x2028...0x202E, 0x2066...0x2069: scalar.escaped(asASCII: true)
        default: String(scalar)
        }
    }
}
