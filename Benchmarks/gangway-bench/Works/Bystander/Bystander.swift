import Text
import Time

/// What a third gateway pays for rooms that it does not serve, and what the first app to ask it for one pays.
/// A join lasts from opening the socket until it has the Pusher roster and every position, whole and current.
struct Bystander: Work {
    private static let movesASecond = 3000
    private static let roomsJoined = 100
    private static let settings = """
        pusher: { app_id: "1", key: demo-key, secret: bench-secret }
        rooms:
          "{room}": { pusher: { presence: "presence-{room}" } }
        """

    let name = "bystander"
    let summary = "a third gateway beside 100,000 moving devices in rooms that it does not serve, then joins to those"

    func trials(_ options: Options) -> [Trial] {
        [Trial(subject: "pusher", isRival: false) { try run(moves: options.messages ?? 30_000, on: $0) }]
    }

    private func run(moves: Int, on stage: Stage) throws -> [Figure] {
        let gateways = try stage.startGateways(3, Self.settings)
        let leader = gateways[0]
        let third = try stage.server("gangway")
        let empty = third.residentBytes
        let fleet = try Fleet(broker: leader.broker)
        try waitUntil(leader, hasHeard: fleet)
        try stage.waitUntilIdle()

        let start = (cpu: third.cpu, time: Clocks.now)
        try fleet.move(times: moves, perSecond: Self.movesASecond)
        let time = Clocks.now - start.time
        try waitUntil(leader, hasHeard: fleet)
        try stage.waitUntilIdle()
        let cpu = third.cpu - start.cpu
        let memory = third.residentBytes - empty

        let joins = try (0..<Self.roomsJoined).map { try joinTwice($0, of: fleet, port: gateways[2].subscribers) }
        let first = joins.map(\.first).percentile(50)
        let second = joins.map(\.second).percentile(50)
        return [
            Figure(name: "memory gained", value: memory / 1e6, unit: "MB"),
            Figure(name: "gateway CPU", value: cpu / time * 100, unit: "% of a core", isCompared: true),
            Figure(name: "first join", value: first * 1e3, unit: "ms", isCompared: true),
            Figure(name: "second join", value: second * 1e3, unit: "ms", isCompared: true),
            Figure(name: "first against second", value: first / second, unit: "times"),
        ]
    }

    private func waitUntil(_ gateway: Ports, hasHeard fleet: Fleet) throws {
        try wait(for: "the first gateway to hear every device and position", pausing: 50_000) {
            let metrics = try Metrics(port: gateway.admin)
            return metrics["members"] == Double(Fleet.size)
                && metrics[#"signals_total{signal="location"}"#] == Double(fleet.positionsSent)
        }
    }

    private func joinTwice(_ room: Int, of fleet: Fleet, port: UInt16) throws -> (first: Seconds, second: Seconds) {
        let apps = ["ana", "ben"]
        let devices = fleet.latitudes(inRoom: room)
        var visitors: [Visitor] = []
        for app in apps {
            // Keeps what the last join or leaving caused out of this one's time.
            Clocks.sleep(until: Clocks.now + 0.02)
            let visitor = try Visitor(app, joining: "presence-r\(room)", positions: devices.count, port: port)
            visitors.append(visitor)
            try visitor.check(apps: Array(apps.prefix(visitors.count)), devices: devices)
        }
        return (visitors[0].joinTime, visitors[1].joinTime)
    }
}
