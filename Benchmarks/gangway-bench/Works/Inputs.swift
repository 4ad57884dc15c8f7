/// What a position costs through an input, beside the same on our own topics.
struct Inputs: Work {
    private static let devices = 10_000
    private static let rate = 5000
    private static let settings = """
        inputs:
          - { topic: "trk/{user}", signal: location, room: vans, fields: { lat: y, lon: x, speed: v }, timeout: 10m }
        """

    let name = "inputs"
    let summary = "10,000 present devices send 5,000 positions a second, through an input or on our own topics"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 50_000
        let input = Trial(subject: "input", isRival: false) { stage in
            try run(count, on: stage) { publisher, number, lat in
                publisher.publish(#"{"y":\#(lat),"x":4.8922,"v":13.5}"#, to: "trk/van\(number % Self.devices)")
            }
        }
        let own = Trial(subject: "own", isRival: true) { stage in
            try run(count, on: stage) { publisher, number, lat in
                let van = "van\(number % Self.devices)"
                if number < Self.devices {
                    publisher.publish("online", to: "live/vans/presence/" + van, retained: true)
                }
                publisher.publish(
                    #"{"lat":\#(lat),"lon":4.8922,"speed":13.5}"#, to: "live/vans/location/" + van, retained: true)
            }
        }
        return [input, own]
    }

    private func run(_ count: Int, on stage: Stage, report: (Publisher, Int, String) -> Void) throws -> [Figure] {
        let ports = try stage.startGateway(Self.settings)
        let gateway = try stage.server("gangway")
        let publisher = try Publisher(port: ports.broker)
        try stage.waitUntilIdle()
        let empty = gateway.residentBytes
        func send(_ numbers: Range<Int>) throws {
            try publisher.pace(numbers, perSecond: Self.rate) { report(publisher, $0, "52.\(1_000_000 + $0)") }
            try wait(for: "every position to be heard", pausing: 20_000) {
                let metrics = try Metrics(port: ports.admin)
                return metrics["members"] == Double(Self.devices)
                    && metrics[#"signals_total{signal="location"}"#] == Double(numbers.upperBound)
            }
        }
        try send(0..<Self.devices)
        let start = (cpu: gateway.cpu, time: Clocks.now)
        try send(Self.devices..<Self.devices + count)
        return [
            Figure(name: "gateway CPU for each", value: (gateway.cpu - start.cpu) / Double(count) * 1e6, unit: "µs"),
            Figure(name: "rate", value: Double(count) / (Clocks.now - start.time), unit: "positions/s"),
            Figure(name: "memory a device", value: (gateway.residentBytes - empty) / Double(Self.devices), unit: "B"),
        ]
    }
}
