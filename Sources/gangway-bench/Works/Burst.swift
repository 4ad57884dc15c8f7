struct Burst: Work {
    let name = "burst"
    let summary = "5,000 likes at once from MQTT to 1,000 subscribers"

    func trials(_ options: Options) -> [Trial] {
        Catalog.peers.map { peer in
            Trial(subject: peer.name, isRival: peer.isRival) { stage in
                try run(peer, on: stage, likes: options.messages ?? 5000, subscribers: options.subscribers ?? 1000)
            }
        }
    }

    private func run(_ peer: any Peer, on stage: Stage, likes: Int, subscribers: Int) throws -> [Figure] {
        let ports = try peer.start(on: stage)
        let crowd = try Crowd(of: subscribers, at: peer, port: ports.subscribers)
        let publisher = try Publisher(port: ports.broker)

        // The first like proves every subscription, and comes after whatever joining caused.
        publisher.like()
        try crowd.receiveAll(from: publisher)
        try stage.waitUntilIdle()

        for _ in 0..<likes { publisher.like() }
        let start = (servers: stage.cpu, generator: Clocks.generatorCPU, time: Clocks.now)
        try crowd.receiveAll(from: publisher)
        let (generator, time) = (Clocks.generatorCPU - start.generator, Clocks.now - start.time)
        try stage.waitUntilIdle()
        let servers = stage.cpu - start.servers
        // A repeat of the last like would be waiting here.
        try crowd.receive()

        let deliveries = Double(likes * subscribers)
        return [
            Figure(name: "server CPU per delivery", value: servers / deliveries * 1e6, unit: "µs"),
            Figure(name: "generator CPU per delivery", value: generator / deliveries * 1e6, unit: "µs"),
            Figure(name: "time", value: time, unit: "s"),
        ]
    }
}
