import Text

/// A fleet's own positions become ours, as fast as they can. The peer is the script that people write on MQTT.js, which
/// keeps no session and so loses what comes while it is away.
struct Relay: Work {
    private static let devices = 10_000
    private static let input =
        #"inputs: [{ topic: "trk/{user}", signal: location, room: vans, fields: { lat: y, lon: x, speed: v } }]"#
    private static let zoneAndOutput = """
        rooms: { vans: { zones: { depot: { lat: 50, lon: 4, radius: 80 } } } }
        outputs: [{ room: vans, signals: [location, zone], topic: "out/{user}" }]
        """
    private static let script = """
        const client = require("mqtt").connect(`mqtt://127.0.0.1:${process.argv[2]}`);
        client.subscribe("trk/+", { qos: 1 }, () => client.publish("ready", "yes", { retain: true }));
        client.on("message", (topic, payload) => {
          const [user, { y, x, v }] = [topic.slice(4), JSON.parse(payload)];
          const position = { signal: "location", room: "vans", user, lat: y, lon: x, speed: v };
          client.publish(`live/vans/location/${user}`, JSON.stringify(position), { qos: 1, retain: true });
        });
        """

    let name = "relay"
    let summary =
        "10,000 devices' positions at the peak rate, through an input, with a zone and an output too, or through a script"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 100_000
        let gateways = [("input", "", "live/vans/location/+"), ("input-zone-output", Self.zoneAndOutput, "out/+")].map {
            name, more, filter in
            Trial(subject: name, isRival: false) { stage in
                let allocations = try AllocationCounter(on: stage)
                let ports = try stage.startGateway(Self.input + "\n" + more)
                try stage.waitUntilLeading(ports)
                return try measure(count, arrivingAt: filter, through: "gangway", broker: ports.broker, on: stage) {
                    allocations.count
                }
            }
        }
        let script = Trial(subject: "mqtt.js", isRival: true) { stage in
            let broker = try stage.startBroker()
            let script = try stage.write(Self.script, toFile: "relay.js")
            try stage.start("node", command: ["env", "NODE_PATH=/usr/share/nodejs", "node", script, "\(broker)"])
            _ = try Subscriber(port: broker, filter: "ready").next()
            return try measure(count, arrivingAt: "live/vans/location/+", through: "node", broker: broker, on: stage) {
                .nan
            }
        }
        return gateways + [script]
    }

    private func measure(
        _ count: Int, arrivingAt filter: String, through name: String, broker: UInt16, on stage: Stage,
        allocations: () -> Double
    )
        throws -> [Figure]
    {
        let (publisher, reader, bridge) = (
            try Publisher(port: broker), try Subscriber(port: broker, filter: filter), try stage.server(name)
        )
        var arrived = 0
        func send(_ numbers: Range<Int>) throws {
            for number in numbers {
                publisher.publish(
                    #"{"y":52.\#(1_000_000 + number),"x":4.8922,"v":13.5}"#, to: "trk/van\(number % Self.devices)")
            }
            try wait(for: "every position to arrive", pausing: 1000) {
                try publisher.exchange()
                try reader.receive { payload in
                    guard payload.firstRange(of: Bytes(":52.\(1_000_000 + arrived)").trimmingZeros) != nil else {
                        throw Failure("position \(arrived) did not come next")
                    }
                    arrived += 1
                }
                return arrived == numbers.upperBound
            }
        }
        try send(0..<Self.devices)
        try stage.waitUntilIdle()
        let start = (
            time: Clocks.now, all: stage.cpu, own: bridge.cpu, calls: bridge.systemCalls, allocations: allocations()
        )
        try send(Self.devices..<Self.devices + count)
        let rate = Double(count) / (Clocks.now - start.time)
        try stage.waitUntilIdle()
        return [
            Figure(name: "server CPU for each", value: (stage.cpu - start.all) / Double(count) * 1e6, unit: "µs"),
            Figure(name: "the bridge's share", value: (bridge.cpu - start.own) / Double(count) * 1e6, unit: "µs"),
            Figure(name: "rate", value: rate, unit: "positions/s", isCompared: true),
            Figure(
                name: "reads and writes", value: (bridge.systemCalls - start.calls) / Double(count), unit: "for each"),
            Figure(name: "allocations", value: (allocations() - start.allocations) / Double(count), unit: "for each"),
        ]
    }
}

extension Bytes {
    /// As JavaScript writes a number.
    fileprivate var trimmingZeros: Bytes { Bytes(reversed().drop { $0 == "0" }.reversed()) }
}
