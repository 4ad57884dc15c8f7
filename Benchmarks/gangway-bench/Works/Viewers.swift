import JSON
import Time

/// It checks order, the rate, memory, that every viewer saw one rare emoji, and that `stats` add up to the likes sent.
struct Viewers: Work {
    private static let rate = 20
    private static let seconds = 15
    private static let likesASecond = 10_000

    let name = "crowd"
    let summary = "10,000 viewers and 10,000 likes a second, with crowd.rate 20"

    func trials(_ options: Options) -> [Trial] {
        [Trial(subject: "socketio", isRival: false) { try run(viewers: options.subscribers ?? 10_000, on: $0) }]
    }

    private func run(viewers: Int, on stage: Stage) throws -> [Figure] {
        let door = SocketIODoor(
            lobby:
                "{ crowd: { rate: \(Self.rate) }, socketio: { namespace: /, open: true, receive: [like, reaction] } }")
        let ports = try door.start(on: stage)
        let crowd = try Crowd(of: viewers, at: door, port: ports.subscribers)
        let publisher = try Publisher(port: ports.broker)
        let stats = try Subscriber(port: ports.broker, filter: "live/lobby/stats")
        let gateway = try stage.server("gangway")
        try stage.waitUntilIdle()

        let total = Self.seconds * Self.likesASecond
        var seen = [(last: Int, times: [Seconds], rare: Int)](repeating: (-1, [], 0), count: viewers)
        var sent = 0
        var memory = [Double]()
        let start = (time: Clocks.now, cpu: stage.cpu)
        while case let elapsed = Clocks.now - start.time, elapsed < Double(Self.seconds) + 1.5 {
            while sent < min(Int(elapsed * Double(Self.likesASecond)), total) {
                publisher.publish(Like.payload(serial: sent), to: Like.topic)
                if sent == total / 2 { publisher.publish("🦄", to: "live/lobby/reaction/rare~0") }
                sent += 1
            }
            if Int(elapsed) >= memory.count { memory.append(gateway.residentBytes) }
            try publisher.exchange()
            try crowd.receiveNumbered(waitingMilliseconds: 1) { viewer, serial, message in
                seen[viewer].times.append(Clocks.now)
                guard message.starts(with: #"42["like"#.utf8) else {
                    seen[viewer].rare += 1
                    return
                }
                guard serial > seen[viewer].last else {
                    throw Failure("viewer \(viewer) got like \(serial) out of order")
                }
                seen[viewer].last = serial
            }
        }
        let cpu = stage.cpu - start.cpu

        guard seen.allSatisfy({ $0.rare == 1 }) else { throw Failure("not every viewer saw the rare emoji once") }
        var counted = 0
        while counted < total { counted += try JSONValue(parsing: stats.next())["likes"]?.number?.integer ?? 0 }
        guard counted == total else { throw Failure("stats counted \(counted) of \(total) likes") }
        for viewer in seen { try checkRate(of: viewer.times) }
        guard memory[Self.seconds] < memory[3] * 1.1 else { throw Failure("the gateway's memory grew by a tenth") }
        return [
            Figure(name: "server CPU", value: cpu / Double(Self.seconds) * 100, unit: "% of a core"),
            Figure(name: "memory after 3 s", value: memory[3] / 1e6, unit: "MB"),
            Figure(name: "memory at the end", value: memory[Self.seconds] / 1e6, unit: "MB"),
        ]
    }

    private func checkRate(of times: [Seconds]) throws {
        guard (Self.rate * Self.seconds / 2...Self.rate * (Self.seconds + 1)).contains(times.count) else {
            throw Failure("a viewer was sent \(times.count) signals in \(Self.seconds) s")
        }
        // Half of the second is allowed for the generator's own lateness in reading.
        guard zip(times, times.dropFirst(Self.rate)).allSatisfy({ $1 - $0 > 0.5 }) else {
            throw Failure("a viewer was sent more than \(Self.rate) signals at once")
        }
    }
}
