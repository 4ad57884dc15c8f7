struct Burst: Work {
    let name = "burst"
    let summary = "5,000 likes at once from MQTT to 1,000 subscribers"

    func trials(_ options: Options) -> [Trial] {
        ([PusherDoor(isSecure: true)] + Catalog.peers).map { peer in
            Trial(subject: peer.name, isRival: peer.isRival) { stage in
                let subscribers = options.subscribers ?? 1000
                return try run(Audience(of: subscribers, at: peer, on: stage), likes: options.messages ?? 5000)
            }
        }
    }

    private func run(_ audience: Audience, likes: Int) throws -> [Figure] {
        let (stage, crowd) = (audience.stage, audience.crowd)
        for _ in 0..<likes { audience.publisher.like() }
        let start = (
            servers: stage.cpu, generator: Clocks.generatorCPU, time: Clocks.now, deliveries: crowd.deliveries,
            records: crowd.tlsRecords
        )
        try crowd.receiveAll(from: audience.publisher)
        let (generator, time) = (Clocks.generatorCPU - start.generator, Clocks.now - start.time)
        try stage.waitUntilIdle()
        let servers = stage.cpu - start.servers
        // A repeat of the last like would be waiting here.
        try crowd.receive()

        let (deliveries, records) = (
            Double(crowd.deliveries - start.deliveries), Double(crowd.tlsRecords - start.records)
        )
        return [
            Figure(name: "server CPU per delivery", value: servers / deliveries * 1e6, unit: "µs"),
            Figure(name: "generator CPU per delivery", value: generator / deliveries * 1e6, unit: "µs"),
            Figure(name: "time", value: time, unit: "s"),
            Figure(name: "in a TLS record", value: records > 0 ? deliveries / records : .nan, unit: "likes"),
        ]
    }
}
