struct NamedRooms: Work {
    let name = "rooms"
    let summary = "50,000 likes to one subscriber, with 2,000 other rooms named in bridge.yml or with none"

    func trials(_ options: Options) -> [Trial] {
        [2000, 0].map { others in
            Trial(subject: "beside-\(others)", isRival: others == 0) { stage in
                let audience = try Audience(of: 1, at: PusherDoor(otherRooms: others), on: stage)
                return try run(audience, likes: options.messages ?? 50_000)
            }
        }
    }

    private func run(_ audience: Audience, likes: Int) throws -> [Figure] {
        let gateway = try audience.stage.server("gangway")
        let before = gateway.cpu
        for _ in 0..<likes { audience.publisher.like() }
        try audience.crowd.receiveAll(from: audience.publisher)
        return [Figure(name: "gateway CPU per like", value: (gateway.cpu - before) / Double(likes) * 1e6, unit: "µs")]
    }
}
