/// The same likes to the same subscribers, whose rooms are dealt among more and more gateways.
/// The CPU is for a like, of the broker and all gateways.
struct Gateways: Work {
    private static let rooms = 400
    private static let likesASecond = 1000

    /// The subscribers on one gateway. Like n is for room n modulo `rooms`.
    private final class Share {
        private let crowd: Crowd
        /// The like that each subscriber must get next.
        private var due: [Int]

        init(rooms: [Int], size: Int, port: UInt16) throws {
            let door = PusherDoor()
            let roomOfEach = rooms.flatMap { repeatElement($0, count: size) }
            crowd = try Crowd(of: roomOfEach.count, at: door, port: port) { door.handshake(inRoom: roomOfEach[$0]) }
            due = roomOfEach
        }

        func hasAll(before serial: Int) -> Bool { due.allSatisfy { $0 >= serial } }

        func receive() throws {
            try crowd.receiveNumbered(waitingMilliseconds: 0) { subscriber, serial, _ in
                guard serial == due[subscriber] else {
                    throw Failure("a subscriber got like \(serial), not \(due[subscriber])")
                }
                due[subscriber] += Gateways.rooms
            }
        }
    }

    let name = "gateways"
    let summary = "1,000 likes a second into 400 rooms of 3, dealt among 1, 2, 4 or 8 gateways on one broker"

    func trials(_ options: Options) -> [Trial] {
        let roomSize = max(1, (options.subscribers ?? 1200) / Self.rooms)
        return [("one", 1), ("two", 2), ("four", 4), ("eight", 8)].map { subject, count in
            Trial(subject: subject, isRival: count == 1 || count == 4) {
                try run(gateways: count, roomSize: roomSize, likes: options.messages ?? 10_000, on: $0)
            }
        }
    }

    private func run(gateways count: Int, roomSize: Int, likes: Int, on stage: Stage) throws -> [Figure] {
        let gateways = try stage.startGateways(count, PusherDoor().settings)
        let shares = try gateways.enumerated().map { index, ports in
            let rooms = Array(stride(from: index, to: Self.rooms, by: count))
            return try Share(rooms: rooms, size: roomSize, port: ports.subscribers)
        }
        let publisher = try Publisher(port: gateways[0].broker)
        func receive() throws { for share in shares { try share.receive() } }
        func deliver(_ serials: Range<Int>) throws {
            try publisher.pace(serials, perSecond: Self.likesASecond) { serial in
                try receive()
                publisher.publish(Like.payload(serial: serial), to: "live/r\(serial % Self.rooms)/like")
            }
            try wait(for: "every like to arrive") {
                try receive()
                return shares.allSatisfy { $0.hasAll(before: serials.upperBound) }
            }
            try stage.waitUntilIdle()
        }
        try stage.waitUntilIdle()
        // A first like in each room proves every subscription.
        try deliver(0..<Self.rooms)

        let broker = try stage.server("mosquitto")
        let start = (servers: stage.cpu, broker: broker.cpu)
        try deliver(Self.rooms..<Self.rooms + likes)
        let servers = stage.cpu - start.servers
        let brokers = broker.cpu - start.broker
        // A repeat of a room's last like would be waiting here.
        try receive()
        return [
            Figure(name: "server CPU per like", value: servers / Double(likes) * 1e6, unit: "µs"),
            Figure(name: "the broker's part", value: brokers / Double(likes) * 1e6, unit: "µs"),
        ]
    }
}
