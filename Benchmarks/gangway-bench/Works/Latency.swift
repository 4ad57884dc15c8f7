import Text
import Time

struct Latency: Work {
    /// The broker's `set_tcp_nodelay`.
    let noDelay: Bool
    let summary = "one like at a time to one subscriber, with the broker's set_tcp_nodelay on or off"

    var name: String { noDelay ? "latency" : "latency-nagle" }

    func trials(_ options: Options) -> [Trial] {
        let likes = options.messages ?? 500
        let interval = 0.005
        let settings = "set_tcp_nodelay \(noDelay)"
        let gateway = Trial(subject: "pusher", isRival: false) { stage in
            figures(
                try Audience(of: 1, at: PusherDoor(brokerSettings: settings), on: stage).pace(
                    likes: likes, every: interval
                ).latencies)
        }
        let direct = Trial(subject: "mqtt", isRival: true) { stage in
            let port = try stage.startBroker(settings)
            let subscriber = try Subscriber(port: port, filter: Like.topic)
            let publisher = try Publisher(port: port)
            let start = Clocks.now
            return figures(
                try (0..<likes).map { like in
                    Clocks.sleep(until: start + Double(like) * interval)
                    publisher.like()
                    let sent = Clocks.now
                    try publisher.exchange()
                    guard try subscriber.next().withUnsafeBytes(Like.serial) == like else {
                        throw Failure("like \(like) is missing")
                    }
                    return Clocks.now - sent
                })
        }
        return [gateway, direct]
    }

    private func figures(_ latencies: [Seconds]) -> [Figure] {
        [
            Figure(name: "median latency", value: latencies.percentile(50) * 1e6, unit: "µs"),
            Figure(name: "longest", value: latencies.percentile(100) * 1e3, unit: "ms"),
        ]
    }
}
