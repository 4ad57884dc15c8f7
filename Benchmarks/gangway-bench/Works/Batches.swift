import JSON
import Text
import Time

/// Positions go to a URL in batches. The backend is a few lines of Node, and fails unless it gets each device's positions
/// once and in order. A position is dated by when it was due, so its delay grows if anything falls behind.
struct Batches: Work {
    private static let devices = 10_000
    private static let rate = 5000
    private static let backend = """
        const next = Array.from({ length: \(devices) }, (_, device) => device);
        const tally = { positions: 0, posts: 0, longestDelay: 0 };
        require("http").createServer(async (request, response) => {
          if (request.method === "GET") return response.end(JSON.stringify(tally));
          for (const { data, time } of await require("stream/consumers").json(request)) {
            const device = data.number % next.length;
            if (data.number !== next[device]) throw new Error(`got position ${data.number}, not ${next[device]}`);
            next[device] += next.length;
            tally.positions += 1;
            tally.longestDelay = Math.max(tally.longestDelay, Date.now() - Date.parse(time));
          }
          tally.posts += 1;
          response.end();
        }).listen(process.argv[2], "127.0.0.1");
        """

    let name = "batches"
    let summary = "10,000 devices send 5,000 positions a second, which an output posts to a URL with batch: 500"

    func trials(_ options: Options) -> [Trial] {
        [Trial(subject: "url", isRival: false) { try run(options.messages ?? 100_000, on: $0) }]
    }

    private func run(_ count: Int, on stage: Stage) throws -> [Figure] {
        let port = try stage.freePort()
        let script = try stage.write(Self.backend, toFile: "backend.js")
        try stage.start("node", command: ["node", script, "\(port)"], listeningOn: port)
        let ports = try stage.startGateway(
            """
            outputs:
              - { signals: location, url: "http://127.0.0.1:\(port)/", secret: whsec_YSBiZW5jaG1hcmsncyBvd24gc2VjcmV0, batch: 500 }
            """)
        let servers = try ["gangway", "mosquitto"].map(stage.server)
        let publisher = try Publisher(port: ports.broker)
        try stage.waitUntilLeading(ports)

        let start = (time: Clocks.now, wall: Clock.wall.seconds, cpu: servers.map { $0.cpu })
        try publisher.pace(0..<count, perSecond: Self.rate) { number in
            let due = Int((start.wall + Double(number) / Double(Self.rate)) * 1000)
            let payload = #"{"lat":52.\#(1_000_000 + number),"lon":4.8922,"time":\#(due),"number":\#(number)}"#
            publisher.publish(payload, to: "live/vans/location/van\(number % Self.devices)", retained: true)
        }
        try wait(for: "every position to be posted", pausing: 20_000) {
            try tally("positions", at: port) == Double(count)
        }
        let time = Clocks.now - start.time
        let each = zip(servers, start.cpu).map { ($0.cpu - $1) / Double(count) * 1e6 }
        return [
            Figure(name: "longest delay", value: try tally("longestDelay", at: port), unit: "ms"),
            Figure(name: "rate", value: Double(count) / time, unit: "positions/s"),
            Figure(name: "in a post", value: try Double(count) / tally("posts", at: port), unit: "positions"),
            Figure(name: "gateway CPU for each", value: each[0], unit: "µs"),
            Figure(name: "broker CPU for each", value: each[1], unit: "µs"),
        ]
    }

    private func tally(_ name: String, at port: UInt16) throws -> Double {
        let socket = try Socket(port: port)
        try socket.get("/")
        _ = try socket.responseStatus()
        return try JSONValue(parsing: socket.receive(atMost: 256))[name]?.number?.value ?? .nan
    }
}
