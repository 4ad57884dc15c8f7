import Glibc
import Testing
import Text
import Time

@Suite struct TextTests {
    @Test("Timestamps agree with the C library, and are read back")
    func timestamps() {
        var random = SeededGenerator(seed: 3)
        for _ in 0..<2000 {
            var (seconds, parts) = (random.number(0...253_402_300_799), tm())
            gmtime_r(&seconds, &parts)
            var text = [CChar](repeating: 0, count: 20)
            strftime(&text, text.count, "%Y-%m-%dT%H:%M:%S", &parts)
            let time = Timestamp(milliseconds: seconds * 1000 + 70)
            #expect(time.description == String(decoding: text.dropLast().map(UInt8.init), as: UTF8.self) + ".070Z")
            #expect(Timestamp(iso8601: time.description) == time)
        }
    }

    @Test("Text is found at either end, and before a combining mark")
    func containsText() {
        for text in ["{user}", "{user}/a", "a/{user}", "{user}\u{301}"] { #expect(text.contains(text: "{user}")) }
        for text in ["", "{user", "a/{use}"] { #expect(!text.contains(text: "{user}")) }
    }

    @Test("An offset is applied, and a time without one or on no real day is refused")
    func offsets() {
        #expect(Timestamp(iso8601: "2026-12-25T10:30:00.5+01:30")?.description == "2026-12-25T09:00:00.500Z")
        for text in [
            "2026-12-25 09:00:00+00", "2026-12-25T09:00Z", "2026-12-25 10:00:00 +0100", "2026-12-25 09:00 UTC",
        ] {
            #expect(Timestamp(iso8601: text)?.description == "2026-12-25T09:00:00.000Z")
        }
        for offset in ["", "+99:99", "+01:60", "+1"] {
            #expect(Timestamp(iso8601: "2026-12-25T09:00:00" + offset) == nil)
        }
        #expect(Timestamp(iso8601: "2026-02-29T09:00:00Z") == nil)
    }

    @Test("Text is compared and split as bytes")
    func bytes() {
        #expect(ExactText("é") != ExactText("e\u{301}"))
        #expect("a/\u{301}b/".fields(separatedBy: "/").map(\.utf8.count) == [1, 3, 0])
        #expect("@\u{301}".removing(prefix: "@") == "\u{301}")
    }

    @Test("A rate limit passes its burst at once, and then its rate")
    func rateLimit() {
        var limit = RateLimit(perSecond: 10)
        #expect((0..<30).count { _ in limit.admits(at: 5) } == 10)
        #expect((0..<30).count { _ in limit.admits(at: 5.3) } == 3)
    }
}
