import Time

/// Subscribers in the lobby and a device that likes, with the servers idle.
struct Audience {
    let stage: Stage
    let crowd: Crowd
    let publisher: Publisher

    init(of size: Int, at peer: any Peer, on stage: Stage, ports: Ports? = nil) throws {
        let ports = try ports ?? peer.start(on: stage)
        self.stage = stage
        crowd = try Crowd(of: size, at: peer, port: ports.subscribers)
        publisher = try Publisher(port: ports.broker, posting: ports.takesPosts)
        // The first like proves every subscription, and comes after whatever joining caused.
        publisher.like()
        try crowd.receiveAll(from: publisher)
        try stage.waitUntilIdle()
    }

    /// Gives the servers' CPU for each delivery, and each delivery's time from the publisher.
    func pace(likes: Int, every interval: Seconds, meanwhile: () throws -> Void = {}) throws -> (
        cpu: Seconds, latencies: [Seconds]
    ) {
        var latencies: [Seconds] = []
        let start = (cpu: stage.cpu, time: Clocks.now)
        for like in 0..<likes {
            try meanwhile()
            Clocks.sleep(until: start.time + Double(like) * interval)
            publisher.like()
            let sent = Clocks.now
            try crowd.receiveAll(from: publisher) { _ in latencies.append(Clocks.now - sent) }
        }
        return ((stage.cpu - start.cpu) / Double(latencies.count), latencies)
    }
}

extension Array where Element == Seconds {
    func percentile(_ percent: Double) -> Seconds { sorted()[Int(Double(count - 1) * percent / 100)] }
}
