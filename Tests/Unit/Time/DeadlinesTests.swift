import Testing
import Time

@Suite struct DeadlinesTests {
    @Test("Each key expires once, at its last deadline and not before", arguments: [0, 31_536_000.0])
    func agreesWithDictionary(start: Seconds) {
        var random = SeededGenerator(seed: 3)
        var deadlines = Deadlines<Int>()
        var expected: [Int: Seconds] = [:]
        var now = start
        for _ in 0..<5000 {
            let key = random.number(1...40)
            let deadline = random.chance(0.1) ? nil : now + Double(random.number(-4...400)) / 4
            deadlines.set(key, at: deadline)
            expected[key] = deadline
            now += random.pick([0, 0, 0.25, 2, 500])
            let due = expected.filter { $0.value <= now }.keys.sorted()
            #expect(deadlines.takeExpired(at: now).sorted() == due)
            for key in due { expected[key] = nil }
        }
    }

    @Test("A table that is made after any uptime does not walk the time gone by")
    func longUptime() {
        var deadlines = Deadlines<String>()
        deadlines.set("overdue", at: 0)
        deadlines.set("later", at: 9e11)
        #expect(deadlines.takeExpired(at: 8e11) == ["overdue"])
    }
}
