import Text

/// A quiet room, watched while something drastic happens beside it on the same gateway.
/// The room has a thread of its own, and each like is timed from when it was due. The crowds count their bytes, and
/// check only that they were let in. Long turns are read from `gangway_turn_seconds`.
struct Neighbours: Work {
    let name = "neighbours"
    let summary = "a room of ten gets 20 likes a second beside a herd, a flood, a slow newcomer or bulk work"

    func trials(_ options: Options) -> [Trial] {
        Disturbance.all(crowdSize: options.subscribers).map { disturbance in
            Trial(subject: disturbance.name, isRival: false) { try run(disturbance, on: $0) }
        }
    }

    private func run(_ disturbance: Disturbance, on stage: Stage) throws -> [Figure] {
        let ports = try stage.startGateway(
            """
            pusher: { app_id: "1", key: demo-key, secret: bench-secret }
            socketio: { \(try disturbance.socketIOSettings(stage)) }
            rooms:
              lobby: { pusher: { likes: likes } }
              big: { pusher: { presence: presence-big }, socketio: { namespace: /, open: true } }
            \(disturbance.settings)
            """)
        let gateway = try stage.server("gangway")
        let mob = Mob(port: ports.subscribers)
        let disturb = try disturbance.prepare(stage, ports, mob)
        let room = try QuietRoom(ports)
        try stage.waitUntilIdle()
        let before = (cpu: gateway.cpu, memory: gateway.residentBytes, turns: try longTurns(ports))
        let latencies = try room.watch {
            try disturb()
            try mob.drain(untilIdle: stage)
        }
        let cpuForKilobyte = (gateway.cpu - before.cpu) / Double(mob.bytesReceived) * 1e9
        return [
            Figure(name: "p99 latency", value: latencies.percentile(99) * 1e3, unit: "ms"),
            Figure(name: "over 50 ms", value: try longTurns(ports) - before.turns, unit: "turns"),
            Figure(name: "time", value: Double(latencies.count / QuietRoom.size) * QuietRoom.interval, unit: "s"),
            Figure(name: "memory gained", value: (gateway.residentBytes - before.memory) / 1e6, unit: "MB"),
            Figure(name: "gateway CPU a KB sent", value: disturbance.isHerd ? cpuForKilobyte : .nan, unit: "µs"),
        ]
    }

    private func longTurns(_ ports: Ports) throws -> Double {
        let metrics = try Metrics(port: ports.admin)
        return metrics["turn_seconds_count"] - metrics[#"turn_seconds_bucket{le="0.05"}"#]
    }
}
