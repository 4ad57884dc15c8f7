struct Burst: Work {
    let name = "burst"
    let summary = "5,000 likes at once from MQTT to 1,000 subscribers"

    func trials(_ options: Options) -> [Trial] {
        let subscribers = options.subscribers ?? 1000
        let likes = options.messages ?? 5000
        let bridges = ([PusherDoor(isSecure: true)] + Catalog.peers + [HTTPDoor()]).map { peer in
            Trial(subject: peer.name, isRival: peer.isRival) { stage in
                let audience = try Audience(of: subscribers, at: peer, on: stage)
                for _ in 0..<likes { audience.publisher.like() }
                return try measure(audience.crowd, on: stage) {
                    try audience.crowd.receiveAll(from: audience.publisher)
                }
            }
        }
        let peer = ReadyFrames(likes: likes)
        let floor = Trial(subject: peer.name, isRival: peer.isRival) { stage in
            let port = try peer.start(on: stage).subscribers
            let crowd = try Crowd(of: subscribers, at: peer, port: port)
            try crowd.receiveAll(likes: 1)
            let starter = try Socket(port: port)
            try stage.waitUntilIdle()
            return try measure(crowd, on: stage) {
                try starter.get(FrameServer.startPath)
                try crowd.receiveAll(likes: 1 + likes)
            }
        }
        return bridges + [floor]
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
