import JSON
import Text
import Time

/// A backend makes rooms on one of two gateways, and ends them on the other. Each gets a viewer, a device's retained
/// presence and position, a ban and three likes, which must all be in its last stats.
///
/// Memory is first read after a fifth of the rooms, once the allocator and the memories of bounded length have filled.
struct Churn: Work {
    private static let roomsAtOnce = 1000
    private static let connections = 100

    let name = "churn"
    let summary = "100,000 managed rooms are made, used and ended, 1,000 at a time, beside a quiet room"

    func trials(_ options: Options) -> [Trial] {
        [
            Trial(subject: "rooms", isRival: false) {
                try run(max(options.messages ?? 100_000, 5 * Self.roomsAtOnce), on: $0)
            }
        ]
    }

    private func run(_ count: Int, on stage: Stage) throws -> [Figure] {
        let gateways = try stage.startGateways(
            2,
            """
            pusher: { app_id: "1", key: demo-key, secret: bench-secret }
            http: { api_key: \(WebClient.apiKey) }
            rooms:
              lobby: { pusher: { likes: likes } }
              "{room}": { managed: true, totals: true, presence: { remember: 1h }, pusher: { likes: "likes-{room}" }, http: {} }
            """)
        let backends = try gateways.map { gateway in
            try (0..<Self.connections).map { _ in try WebClient(port: gateway.subscribers) }
        }
        let devices = try Publisher(port: gateways[0].broker)
        let quietRoom = try QuietRoom(gateways[0])
        let memory = { stage.servers(named: "gangway").reduce(0) { $0 + $1.residentBytes } / 1e6 }
        let retainedBefore = try Self.retainedCount(at: gateways[0].broker)
        var costs: [Seconds] = []
        var memories: [Double] = []
        let latencies = try quietRoom.watch {
            for first in stride(from: 0, to: count, by: Self.roomsAtOnce) {
                let start = stage.cpu
                try live(
                    first..<first + Self.roomsAtOnce, backends: backends, devices: devices,
                    port: gateways[1].subscribers)
                costs.append((stage.cpu - start) / Double(Self.roomsAtOnce))
                memories.append(memory())
            }
        }
        let fifth = costs.count / 5
        return [
            Figure(
                name: "last rooms against first",
                value: Array(costs.suffix(fifth)).percentile(50) / Array(costs[fifth..<2 * fifth]).percentile(50),
                unit: "times"),
            Figure(name: "server CPU a room", value: costs.percentile(50) * 1e6, unit: "µs"),
            Figure(name: "memory at first", value: memories[fifth], unit: "MB"),
            Figure(name: "at last", value: memory(), unit: "MB"),
            Figure(
                name: "retained and left", value: try Self.retainedCount(at: gateways[0].broker) - retainedBefore,
                unit: "messages"),
            Figure(name: "quiet room's p99", value: latencies.percentile(99) * 1e3, unit: "ms"),
        ]
    }

    private func live(_ numbers: Range<Int>, backends: [[WebClient]], devices: Publisher, port: UInt16) throws {
        try ask(backends[0], for: numbers, "PUT", "", #"{"reactions":{"per_user":5},"data":{"title":"A stream"}}"#)
        try ask(backends[1], for: numbers, "PUT", "/bans/troll")
        let door = PusherDoor()
        let viewers = try Crowd(of: numbers.count, at: door, port: port) {
            door.handshake(inRoom: numbers.lowerBound + $0)
        }
        for number in numbers {
            devices.publish("online", to: "live/r\(number)/presence/camera", retained: true)
            devices.publish("52.37,4.89", to: "live/r\(number)/location/camera", retained: true)
            for serial in 0..<3 { devices.publish(Like.payload(serial: serial), to: "live/r\(number)/like") }
        }
        try viewers.receiveAll(
            likes: 3,
            send: {
                try devices.exchange()
                return devices.hasUnsent
            })
        try devices.finish()
        try ask(backends[1], for: numbers, "DELETE", "") { answer in
            guard try JSONValue(parsing: answer)["totals"]?["likes"]?.number?.integer == 3 else {
                throw Failure("a room ended with \(answer.text ?? "")")
            }
        }
    }

    private func ask(
        _ clients: [WebClient], for numbers: Range<Int>, _ method: String, _ path: String, _ body: String = "",
        check: (Bytes) throws -> Void = { _ in }
    ) throws {
        for first in stride(from: numbers.lowerBound, to: numbers.upperBound, by: clients.count) {
            for (client, number) in zip(clients, first...) { try client.send(method, "/rooms/r\(number)" + path, body) }
            for client in clients { try check(client.answer()) }
        }
    }

    /// Under the root, but for the quiet room's own.
    private static func retainedCount(at broker: UInt16) throws -> Double {
        Clocks.sleep(until: Clocks.now + 2)
        var count = 0.0
        let subscriber = try Subscriber(port: broker, filter: "live/#")
        let end = Clocks.now + 2
        while Clocks.now < end {
            count += Double(try subscriber.receiveRetainedTopics().count { !$0.begins(with: "live/lobby/") })
            Clocks.sleep(until: Clocks.now + 0.001)
        }
        return count
    }
}
