struct Burst: Work {
    let name = "burst"
    let summary = "ten bursts of 200 likes from MQTT to 1,000 subscribers"

    func trials(_ options: Options) -> [Trial] {
        ([PusherDoor(isSecure: true)] + Catalog.peers).map { peer in
            Trial(subject: peer.name, isRival: peer.isRival) { stage in
                let audience = try Audience(of: options.subscribers ?? 1000, at: peer, on: stage)
                return try measure(audience.crowd, on: stage) {
                    for _ in 0..<10 {
                        for _ in 0..<(options.messages ?? 200) { audience.publisher.like() }
                        try audience.crowd.receiveAll(from: audience.publisher)
                    }
                }
            }
        }
    }

    private func measure(_ crowd: Crowd, on stage: Stage, deliver: () throws -> Void) throws -> [Figure] {
        let start = (
            servers: stage.cpu, generator: Clocks.generatorCPU, time: Clocks.now, deliveries: crowd.deliveries,
            records: crowd.tlsRecords
        )
        try deliver()
        let generator = Clocks.generatorCPU - start.generator
        let time = Clocks.now - start.time
        try stage.waitUntilIdle()
        let servers = stage.cpu - start.servers
        // A repeat of the last like would be waiting here.
        try crowd.receive()

        let deliveries = Double(crowd.deliveries - start.deliveries)
        let records = Double(crowd.tlsRecords - start.records)
        return [
            Figure(name: "server CPU per delivery", value: servers / deliveries * 1e6, unit: "µs"),
            Figure(name: "generator CPU per delivery", value: generator / deliveries * 1e6, unit: "µs"),
            Figure(name: "time", value: time, unit: "s"),
            Figure(name: "in a TLS record", value: records > 0 ? deliveries / records : .nan, unit: "likes"),
        ]
    }
}
