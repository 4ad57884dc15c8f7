struct Paced: Work {
    let name = "paced"
    let summary = "20 likes a second from MQTT to 1,000 subscribers"

    func trials(_ options: Options) -> [Trial] {
        Catalog.peers.map { peer in
            Trial(subject: peer.name, isRival: peer.isRival) { stage in
                let audience = try Audience(of: options.subscribers ?? 1000, at: peer, on: stage)
                let (cpu, latencies) = try audience.pace(likes: options.messages ?? 100, every: 0.05)
                return [
                    Figure(name: "server CPU per delivery", value: cpu * 1e6, unit: "µs"),
                    Figure(name: "p99 latency", value: latencies.percentile(99) * 1e3, unit: "ms", isCompared: true),
                ]
            }
        }
    }
}
