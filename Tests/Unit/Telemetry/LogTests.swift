import JSON
import Telemetry
import Testing
import Text

@Suite struct LogTests {
    private func lines(format: Log.Format = .text, _ body: (Log) -> Void) -> [String] {
        var output = Bytes()
        let log = Log { output += $0 }
        log.settings.format = format
        body(log)
        return String(decoding: output, as: UTF8.self).fields(separatedBy: "\n").dropLast()
    }

    @Test("A peer's text cannot start a line or move the cursor")
    func forging() throws {
        #expect(lines { $0.info("a\nerror b\u{1B}[2J") }.map { $0.dropFirst(25) } == [#"info a\nerror b\u{1B}[2J"#])
        let entries = try lines(format: .json) { $0.warning("a\n\"b") }.map { try JSONValue(parsing: $0)["message"] }
        #expect(entries == [.string("a\n\"b")])
    }

    @Test("One call site cannot flood the log, or silence another")
    func flooding() {
        let written = lines { log in
            for _ in 0..<1000 { log.warning("noise") }
            log.debug("below the level")
            log.error("news")
        }
        #expect(written.count < 30)
        #expect(written.suffix(2).map { $0.dropFirst(25) } == ["warning noise", "error news"])
    }
}
