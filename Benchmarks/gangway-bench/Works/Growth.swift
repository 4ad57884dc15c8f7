import Time

/// Each subject is run at a size and at ten times that. Its figures are for each message that had to be sent, so
/// they should not rise.
/// The longest stall is found by asking /readyz every 5 ms.
struct Growth: Work {
    let name = "growth"
    let summary = "ten times the members of a room, the rooms, or the retained devices"

    func trials(_ options: Options) -> [Trial] {
        let door = SocketIODoor()
        return [300, 3000].map { size in
            // Everyone is let in, and is told of each later member.
            Trial(subject: "members-\(size)", isRival: false) {
                try join(size, messages: size * (size + 1) / 2, on: $0) { _ in door.handshake }
            }
        }
            + [1000, 10_000].map { size in
                Trial(subject: "rooms-\(size)", isRival: false) {
                    try join(size, messages: size, on: $0, handshake: door.handshake(inRoom:))
                }
            }
            + [10_000, 100_000].map { size in
                Trial(subject: "devices-\(size)", isRival: false) { try load(size, on: $0) }
            }
    }

    private func join(_ size: Int, messages: Int, on stage: Stage, handshake: @escaping (Int) -> Handshake) throws
        -> [Figure]
    {
        let ports = try SocketIODoor().start(on: stage)
        let gateway = try stage.server("gangway")
        let start = (cpu: gateway.cpu, memory: gateway.residentBytes)
        let crowd = try Crowd(of: size, at: SocketIODoor(), port: ports.subscribers, handshake: handshake)
        // Each socket is also sent Engine.IO's open packet.
        try wait(for: "everyone to be told of every later member") {
            try crowd.receive(waitingMilliseconds: 100) == 0 && crowd.messageCount >= messages + size
        }
        return figures(
            cpu: (gateway.cpu - start.cpu) / Double(messages),
            memory: (gateway.residentBytes - start.memory) / Double(size))
    }

    private func load(_ size: Int, on stage: Stage) throws -> [Figure] {
        let broker = try stage.startBroker()
        let publisher = try Publisher(port: broker)
        for van in 0..<size { publisher.publish("online", to: "live/fleet/presence/van\(van)", retained: true) }
        try publisher.finish()
        let admin = try Socket(port: stage.launchGateway("", broker: broker).admin)
        let gateway = try stage.server("gangway")
        let empty = gateway.residentBytes
        // The loop answers only between its turns, so no turn is longer than the slowest answer. This goes on past
        // the moment, 5 s after loading, when it looks for what is absent.
        var (longest, end): (Seconds, Seconds) = (0, Clocks.now + patience)
        var cpu: Seconds?
        while Clocks.now < end {
            let asked = Clocks.now
            try admin.get("/readyz")
            let isReady = try admin.receive(atMost: 512).reversed().starts(with: "\r\nready\n".utf8.reversed())
            longest = max(longest, Clocks.now - asked)
            if isReady && cpu == nil {
                cpu = gateway.cpu
                end = Clocks.now + 6
            }
            Clocks.sleep(until: Clocks.now + 0.005)
        }
        guard let cpu else { throw Failure("the gateway did not load its whole roster") }
        try admin.get("/metrics")
        guard try admin.receive(atMost: 65_536).text?.contains("\ngangway_members \(size)\n") == true else {
            throw Failure("devices are missing")
        }
        return figures(cpu: cpu / Double(size), memory: (gateway.residentBytes - empty) / Double(size), stall: longest)
    }

    private func figures(cpu: Seconds, memory: Double, stall: Seconds = .nan) -> [Figure] {
        [
            Figure(name: "gateway CPU a message", value: cpu * 1e6, unit: "µs"),
            Figure(name: "memory for each", value: memory, unit: "B"),
            Figure(name: "longest stall", value: stall * 1e3, unit: "ms"),
        ]
    }
}
