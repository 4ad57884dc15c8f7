import Testing

@testable import Tasks

@Suite struct TopicPatternTests {
    @Test("Placeholders capture a level, part of one, or several")
    func captures() throws {
        let pattern = try #require(TopicPattern("site-{room}/+/{user...}/state"))
        #expect(pattern.filter == "+/+/#")
        #expect(pattern.match("site-a/x/b/c/state") == [.room: "a", .user: "b/c"])
        #expect(["a/x/b/state", "site-a/x/state", "site-a/x/b/other"].compactMap(pattern.match).isEmpty)
    }

    @Test(
        "A wildcard or brace out of place makes no pattern",
        arguments: ["a/#/b", "a+", "{nobody}", "{user}{room}", "{user...}/#", "a}"])
    func malformed(text: String) { #expect(TopicPattern(text) == nil) }

    @Test("Two patterns overlap exactly when some topic fits both")
    func overlap() throws {
        var random = SeededGenerator(seed: 7)
        let words = ["a", "b", "ab", "ba"]
        let topics = (0..<2).reduce(into: [words]) { all, _ in
            all.append(all[all.count - 1].flatMap { start in words.map { start + "/" + $0 } })
        }.flatMap { $0 }
        func pattern() -> TopicPattern? {
            let levels = (0..<random.number(1...3)).map { _ in
                random.pick(["a", "b", "ab", "+", "a{room}", "{room}b", "b{room}", "#"])
            }
            return TopicPattern(levels.joined(separator: "/"))
        }
        for _ in 0..<150 {
            guard let one = pattern(), let other = pattern() else { continue }
            #expect(
                one.overlaps(other) == topics.contains { one.match($0) != nil && other.match($0) != nil },
                "\(one) \(other)")
        }
    }
}
