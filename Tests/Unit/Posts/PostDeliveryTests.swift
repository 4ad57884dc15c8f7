import Net
import Testing
import Text
import Time

@testable import Posts

@Suite("Posts that wait on the broker") struct PostDeliveryTests {
    private func quoted(_ words: [String]) -> [String] { words.map { "\"\($0)\"" } }

    @Test("A day without the backend loses nothing and keeps the order, though a leader dies every hour")
    func dayAway() throws {
        let world = try PostWorld(PostWorld.likes(), gateways: 2)
        world.answerAll(with: 503)
        let end = world.broker.now + 86_400
        var sent: [String] = []
        while world.broker.now < end - 200 {
            sent.append("van\(sent.count)")
            world.like(sent[sent.count - 1])
            world.pass(120, step: 4)
            if sent.count.isMultiple(of: 30) { world.killLeader() }
        }
        world.pass(end - world.broker.now)
        #expect(world.leader?.metrics.total("output_oldest_seconds") ?? 0 > 86_390)
        #expect(world.rows.count < sent.count / 2)
        #expect(Set(world.requests.map(\.id)).count == 1)
        #expect(zip(world.requests, world.requests.dropFirst()).allSatisfy { $1.time - $0.time < 70 })

        world.answerAll(with: 200)
        world.pass(62)
        #expect(world.delivered == quoted(sent))
        #expect(world.rows.isEmpty)
    }

    @Test("Leaders that die among failing requests deliver everything, first in order", arguments: 0..<12)
    func crashes(seed: Int) throws {
        let world = try PostWorld(
            PostWorld.likes(to: "a", seed.isMultiple(of: 2) ? "" : "batch: 7"), gateways: 2, seed: seed)
        var random = SeededGenerator(seed: seed)
        world.answer = { _ in HTTPResponse(status: random.chance(0.5) ? 200 : 500) }
        var sent: [String] = []
        for _ in 0..<60 {
            for _ in 0..<random.number(0...4) {
                sent.append("u\(sent.count)")
                world.like(sent[sent.count - 1])
            }
            world.pass(0.75)
            if random.chance(0.1) { world.killLeader() }
        }
        world.answerAll(with: 200)
        world.pass(62)
        var seen: Set<String> = []
        let events = world.delivered.flatMap { $0.filter { !"[]".contains($0) }.fields(separatedBy: ",") }
        #expect(events.filter { seen.insert($0).inserted } == quoted(sent))
        #expect(world.rows.isEmpty)
    }

    @Test("A message that is dealt with again has the same id, and an old event is never a sender's last word")
    func repeats() throws {
        let world = try PostWorld(PostWorld.likes())
        func send(_ events: String...) {
            let receiver = world.leader?.posts.receivers.first
            for event in events { receiver?.send(Bytes(event), event: [event], from: "van", mayGather: false) }
            world.pass(1)
        }
        world.answer = { HTTPResponse(status: $0 == "on" ? 200 : 503) }
        send("on", "off", "on again", "off again")
        world.killLeader()
        send("off again")
        #expect(world.leader?.metrics.total("output_queue") == 3)
        send("on", "off", "on again", "off again")
        world.answerAll(with: 200)
        world.pass(10)
        #expect(world.delivered == ["on", "off", "on again", "off again", "on", "off", "on again", "off again"])
        #expect(Set(world.requests.map(\.id)).count == 4)
    }

    @Test("A post is given up only by a failure after its time")
    func overdue() throws {
        let world = try PostWorld(PostWorld.likes(to: "a", "retry: 10s"))
        world.answerAll(with: 503)
        world.like("ana")
        world.pass(12)
        world.like("ben")
        #expect(world.count("abandoned") == 0)
        world.pass(6)
        world.answerAll(with: 200)
        world.pass(20)
        #expect(world.delivered == quoted(["ben"]) && world.count("abandoned") == 1 && world.rows.isEmpty)
    }

    @Test("A leader that was away does not post again what the next has delivered, however soon it leads")
    func deliveredWhileAway() throws {
        let world = try PostWorld(PostWorld.likes(), gateways: 2)
        world.answerAll(with: 503)
        world.like("ana", "ben")
        world.pass(2)
        let first = try #require(world.leader)
        let second = try #require(world.gateways.first { $0 !== first })
        first.frozenUntil = world.broker.now + 30
        world.answerAll(with: 200)
        world.pass(28)
        #expect(world.delivered == quoted(["ana", "ben"]))
        second.link.disconnect()
        second.frozenUntil = .infinity
        world.pass(20)
        #expect(first.isLeading && world.delivered == quoted(["ana", "ben"]))
    }

    @Test("Rows that a load does not bring are written again")
    func missingRows() throws {
        let world = try PostWorld(PostWorld.likes())
        world.answerAll(with: 503)
        world.like("ana", "ben")
        world.pass(2)
        for row in world.rows { world.broker.store[row.topic] = nil }
        world.leader?.link.loseListener()
        world.pass(20)
        world.killLeader()
        world.answerAll(with: 200)
        world.pass(5)
        #expect(world.delivered == quoted(["ana", "ben"]))
    }

    @Test("Retry-After is heeded")
    func retryAfter() throws {
        let world = try PostWorld(PostWorld.likes())
        world.answer = { _ in HTTPResponse(status: 429).adding("Retry-After", "90") }
        world.like("ana")
        world.pass(89)
        #expect(world.requests.count == 1)
        world.pass(3)
        #expect(world.requests.count == 2)
    }

    @Test("A sender who fills the queue loses their own oldest, on the broker too")
    func fairness() throws {
        let world = try PostWorld(PostWorld.likes(to: "a", "queue: 5"))
        world.answerAll(with: 503)
        world.like("first", "quiet")
        for count in 0..<400 { world.like("flap", emoji: "\(count)") }
        world.like("late")
        world.pass(10)
        #expect(world.count("overflowed") == 398)
        world.killLeader()
        world.answerAll(with: 200)
        world.pass(5)
        #expect(world.delivered == quoted(["first", "quiet", "flap398", "flap399", "late"]))
    }

    @Test("A bad post is tried three times and reported, and the queue moves on", arguments: [400, 413, 422])
    func rejection(status: Int) throws {
        let world = try PostWorld(PostWorld.likes())
        world.answer = { HTTPResponse(status: $0.contains(text: "bad") ? status : 200) }
        world.like("bad", "good")
        world.pass(3)
        #expect(world.requests.map(\.body) == quoted(["bad", "bad", "bad", "good"]))
        #expect(world.count("rejected") == 1 && world.rows.isEmpty)
        #expect(world.errors.count == 1 && world.errors.allSatisfy { $0.contains(text: "it answered \(status)") })
    }

    @Test("A bad event costs its batch nothing else")
    func badBatch() throws {
        let world = try PostWorld(PostWorld.likes(to: "a", "batch: 10"))
        world.answer = { HTTPResponse(status: $0.contains(text: "bad") ? 400 : 200) }
        world.like("a", "b", "bad", "c")
        world.pass(4)
        #expect(world.delivered == [#"["a","b"]"#, #"["c"]"#] && world.count("rejected") == 1)
    }

    @Test("A full batch goes at once, and another within a second")
    func batches() throws {
        let world = try PostWorld(PostWorld.likes(to: "a", "batch: 2"))
        world.like("a", "b", "c")
        world.pass(0.25)
        #expect(world.delivered == [#"["a","b"]"#])
        world.pass(1)
        #expect(world.delivered == [#"["a","b"]"#, #"["c"]"#])
    }

    @Test("An answer of 410 stops an output until a reload")
    func gone() throws {
        let world = try PostWorld(PostWorld.likes())
        world.answerAll(with: 410)
        world.like("ana", "ben")
        world.pass(70)
        #expect(world.requests.count == 1 && world.leader?.metrics.total("output_stopped") == 1)
        world.answerAll(with: 200)
        try world.reload(PostWorld.likes())
        world.pass(1)
        #expect(world.delivered == quoted(["ana", "ben"]))
    }

    @Test("Waiting posts follow a rule to its new URL, and never go to a neighbour", arguments: [true, false])
    func moved(isReload: Bool) throws {
        let world = try PostWorld(["typo", "kept"].map { PostWorld.likes(to: $0) }.joined(separator: ","))
        world.answerAll(with: 404)
        world.like("ana")
        world.pass(1)
        let outputs = ["kept", "right"].map { PostWorld.likes(to: $0) }.joined(separator: ",")
        if isReload {
            try world.reload(outputs)
        } else {
            try world.editFile(outputs)
            world.killLeader()
        }
        world.answerAll(with: 200)
        world.pass(5)
        let urls = world.requests.filter { $0.status == 200 }.map(\.url)
        #expect(urls.sorted() == ["http://127.0.0.1:9/kept", "http://127.0.0.1:9/right"])
        #expect(Set(world.requests.map(\.id)).count == 2)
    }

    @Test("The posts of a rule that has gone are counted and deleted", arguments: [true, false])
    func removed(isReload: Bool) throws {
        let world = try PostWorld(["gone", "kept"].map { PostWorld.likes(to: $0) }.joined(separator: ","))
        world.answerAll(with: 503)
        world.like("ana", "ben")
        world.pass(1)
        if isReload {
            try world.reload(PostWorld.likes(to: "kept"))
        } else {
            try world.editFile(PostWorld.likes(to: "kept"))
            world.killLeader()
        }
        world.answerAll(with: 200)
        world.pass(isReload ? 4 : 604, step: 2)
        #expect(world.delivered == quoted(["ana", "ben"]) && world.rows.isEmpty)
        #expect(world.leader?.metrics.total("posts_orphaned_total") == 2)
    }

    @Test("Events for another broker wait for it through a change of leader, in one order for all of its rules")
    func otherBroker() throws {
        let rules = ["a", "b"].map { "{ signals: like, broker: acme, topic: 'out/\($0)', payload: '{user}' }" }
        let world = try PostWorld(rules.joined(separator: ","))
        world.vendor.outages += 1
        world.vendor.returnsAt = world.broker.now + 60
        world.like("ana", "ben")
        world.pass(20)
        world.killLeader()
        world.pass(50)
        #expect(world.vendor.events == ["out/a ana", "out/b ana", "out/a ben", "out/b ben"] && world.rows.isEmpty)
    }
}
