import Text
import Time

/// The same burst of positions twice: to a gateway that is up, and then while none is. Each counts as dealt with when an
/// output has published it, and a rate runs from the first of those to the last. A quiet room is watched both times.
struct Backlog: Work {
    private static let devices = 1000
    private static let settings = """
        pusher: { app_id: "1", key: demo-key, secret: bench-secret }
        rooms:
          lobby: { pusher: { likes: likes } }
          vans:
        inputs:
          - { topic: "trk/{user}", signal: location, room: vans }
        outputs:
          - { room: vans, signals: location, topic: "map/{user}", payload: "{lat}" }
        """

    /// Reads the output, which must have each device's positions once and in order.
    private final class Map {
        private let subscriber: Subscriber
        private let count: Int
        private var next: [Int]
        private var arrived = 0
        private var first: Seconds?
        private var last = Clocks.now

        init(expecting numbers: Range<Int>, broker: UInt16) throws {
            subscriber = try Subscriber(port: broker, filter: "map/+")
            count = numbers.count
            next = Array(repeating: 0, count: devices)
            for number in numbers.prefix(devices) { next[number % devices] = number }
        }

        var rate: Double { Double(count - 1) / (last - (first ?? .nan)) }

        func read() throws {
            let before = arrived
            try subscriber.receive { payload in
                let text = String(decoding: payload, as: UTF8.self)
                guard let number = Serial.number(atLatitude: text), number == next[number % devices] else {
                    throw Failure("the position at \(text) came out of turn")
                }
                next[number % devices] += devices
                arrived += 1
            }
            guard arrived > before else { return Clocks.sleep(until: Clocks.now + 0.001) }
            last = Clocks.now
            if first == nil { first = last }
        }

        func readAll(driving publisher: Publisher) throws {
            let start = Clocks.now
            while arrived < count {
                try publisher.exchange()
                try read()
                guard Clocks.now < max(start, last) + patience else {
                    throw Failure("only \(arrived) of \(count) positions came")
                }
            }
        }
    }

    /// A position carries its number in its latitude.
    private enum Serial {
        static func latitude(of number: Int) -> String { "52.\(1_000_000 + number)" }

        static func number(atLatitude text: String) -> Int? {
            guard let latitude = Double(text), (52.1..<53).contains(latitude) else { return nil }
            return Int(((latitude - 52.1) * 1e7).rounded())
        }
    }

    let name = "backlog"
    let summary = "100,000 positions wait while no gateway is up, on our own topics or an input's, beside the same live"

    func trials(_ options: Options) -> [Trial] {
        [(subject: "own", folder: "live/vans/location"), (subject: "input", folder: "trk")].map { subject, folder in
            Trial(subject: subject, isRival: false) { try run(options.messages ?? 100_000, under: folder, on: $0) }
        }
    }

    private func run(_ count: Int, under folder: String, on stage: Stage) throws -> [Figure] {
        let ports = try stage.startGateway(Self.settings)
        let publisher = try Publisher(port: ports.broker)
        func queue(_ numbers: Range<Int>) throws -> Map {
            for number in numbers {
                let payload = #"{"lat":\#(Serial.latitude(of: number)),"lon":4.8922,"speed":13.5}"#
                publisher.publish(payload, to: "\(folder)/van\(number % Self.devices)")
            }
            return try Map(expecting: numbers, broker: ports.broker)
        }

        try stage.waitUntilLeading(ports)
        let live = try queue(0..<count)
        let liveDelays = try QuietRoom(ports).watch { try live.readAll(driving: publisher) }
        try stage.waitUntilIdle()
        let gateway = try stage.server("gangway")
        gateway.terminate()
        try wait(for: "the gateway to stop") { !gateway.isRunning }

        let backlog = try queue(count..<2 * count)
        try publisher.finish()
        let (doors, admin) = try stage.launchGateway(Self.settings, broker: ports.broker)
        try wait(for: "the gateway to be ready", pausing: 0) {
            try backlog.read()
            return try Stage.isReady(admin: admin)
        }
        let ready = Clocks.now
        let room = try QuietRoom(Ports(broker: ports.broker, subscribers: doors, admin: admin))
        let joining = Clocks.now - ready
        let delays = try room.watch { try backlog.readAll(driving: publisher) }
        return [
            Figure(name: "against live", value: backlog.rate / live.rate, unit: "times"),
            Figure(name: "backlog", value: backlog.rate, unit: "positions/s"),
            Figure(name: "live", value: live.rate, unit: "positions/s"),
            Figure(name: "apps' longest delay", value: (delays.max() ?? .nan) * 1e3, unit: "ms"),
            Figure(name: "the same, live", value: (liveDelays.max() ?? .nan) * 1e3, unit: "ms"),
            Figure(name: "apps' joining", value: joining * 1e3, unit: "ms"),
        ]
    }
}
