import Glibc
import JSON
import Text
import Time

/// What recording costs, and what a van's day costs to read among many fixes.
struct Tracks: Work {
    private static let devices = 10_000
    private static let day = 8640

    let name = "tracks"
    let summary =
        "10,000 devices are recorded at an input's peak rate, and a van's day is read among 1 or 10 million fixes"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 1_000_000
        return [10, 1].map { scale in
            Trial(subject: "among-\(scale * count)", isRival: scale == 1) { try run(scale * count, on: $0) }
        }
    }

    private func run(_ count: Int, on stage: Stage) throws -> [Figure] {
        let folder = stage.folder("tracks")
        let health = try stage.freePort()
        let ports = try stage.startGateway(
            """
            http: { api_key: \(WebClient.apiKey) }
            tracks: { path: '\(folder)', listen: 'http://127.0.0.1:\(health)' }
            rooms: { vans: { tracks: 30d } }
            inputs: [{ topic: "trk/{user}", signal: location, room: vans }]
            """)
        let recorder = try stage.start(
            "recorder", command: [stage.gangway, "record", "-c", stage.server("gangway").command[3]],
            listeningOn: health)
        try wait(for: "the recorder to be ready") { try Stage.isReady(admin: health) }
        try stage.waitUntilLeading(ports)
        let publisher = try Publisher(port: ports.broker)
        let start = Int(Clock.wall.seconds) - 86_000
        func fix(_ step: Int) -> String {
            #"{"lat":52.\#(1_000_000 + 1237 * step % 8_000_000),"lon":4.8922,"speed":13.5,"heading":271,"time":\#(start + 9 * step)}"#
        }
        var sent = 0
        func awaitRecording(upTo total: Int) throws {
            try wait(for: "the recorder to keep up", pausing: 5000) {
                try Metrics(port: health)["recorder_fixes_total"] >= Double(total)
            }
        }

        // Each round is sent as fast as the input takes it.
        let live = min(count / Self.devices, 40)
        let began = (time: Clocks.now, written: recorder.writtenBytes, cpu: recorder.cpu)
        for step in 0..<live {
            try publisher.pace(0..<Self.devices, perSecond: 1_000_000) {
                publisher.publish(fix(step), to: "trk/van\($0)")
            }
            try wait(for: "the input to keep up", pausing: 5000) {
                try Metrics(port: ports.admin)[#"signals_total{signal="location"}"#] >= Double(sent)
            }
            sent += Self.devices
        }
        try wait(for: "the input", pausing: 5000) {
            try Metrics(port: ports.admin)[#"signals_total{signal="location"}"#] >= Double(sent)
        }
        let taken = Clocks.now
        try awaitRecording(upTo: sent)
        let recorded = Clocks.now
        try stage.waitUntilIdle()
        let (written, cpu, liveCount) = (recorder.writtenBytes - began.written, recorder.cpu - began.cpu, Double(sent))

        // The rest only fills the files, so it comes in batches, with no gateway to read them too.
        let gateway = try stage.server("gangway")
        gateway.terminate()
        try wait(for: "the gateway to stop") { !gateway.isRunning }
        var memory = recorder.residentBytes
        let steps = max((count - sent) / Self.devices, 1)
        for (user, steps) in [("day", 0..<Self.day)] + (0..<Self.devices).map({ ("van\($0)", live..<live + steps) }) {
            publisher.publish("[" + steps.map(fix).joined(separator: ",") + "]", to: "live/vans/location/" + user)
            try publisher.finish()
            try awaitRecording(upTo: sent - 50_000)
            sent += steps.count
            memory = max(memory, recorder.residentBytes)
        }
        try awaitRecording(upTo: sent)
        try stage.waitUntilIdle()
        try stage.start("gangway", command: gateway.command, listeningOn: ports.admin)
        try stage.waitUntilLeading(ports)
        let reading = recorder.cpu
        let reader = try WebClient(port: ports.subscribers)
        for _ in 0..<10 {
            let points = try JSONValue(parsing: reader.request("GET", "/rooms/vans/users/day/track"))["points"]?.array?
                .count
            guard points == Self.day else { throw Failure("a day has \(points ?? 0) of \(Self.day) fixes") }
        }
        let perDay = (recorder.cpu - reading) / 10
        recorder.terminate()
        try wait(for: "the recorder to stop") { !recorder.isRunning }
        return [
            Figure(name: "recorder CPU for a day", value: perDay * 1000, unit: "ms"),
            Figure(name: "input's rate", value: liveCount / (taken - began.time), unit: "fixes/s"),
            Figure(name: "recorded", value: liveCount / (recorded - began.time), unit: "fixes/s"),
            Figure(name: "recorder CPU a fix", value: cpu / liveCount * 1e6, unit: "µs"),
            Figure(name: "written a fix", value: written / liveCount, unit: "B"),
            Figure(
                name: "on disk a fix", value: Double(Stage.files(in: folder).reduce(0) { $0 + $1.size }) / Double(sent),
                unit: "B"),
            Figure(name: "most memory", value: memory / 1e6, unit: "MB"),
        ]
    }
}
