import JSON
import Time

/// A public stream through a troll and a deploy.
/// It fails if a member is seen to leave, a pin is lost, or any viewer's last total differs from the likes that a plain
/// MQTT subscriber heard. Its CPU is of the last 10 s, when one gateway has everyone.
struct LiveStream: Work {
    private static let members = 50
    private static let devices = 20
    private static let settings = """
        pusher: { app_id: "1", key: demo-key, secret: bench-secret, client_events: true }
        socketio: {}
        shutdown: { drain: 8s }
        rooms:
          stream:
            totals: true
            presence: { grace: 15s }
            crowd: { rate: 20 }
            pusher: { likes: stream, presence: \(Spectator.presenceChannel) }
            socketio: { namespace: /, open: true, send: [like], receive: [like, reaction] }
        """

    let name = "stream"
    let summary =
        "5,000 viewers behind nginx and 2,000 likes a second, while a troll is banned and two gateways restart"

    func trials(_ options: Options) -> [Trial] {
        [
            Trial(subject: "two-gateways", isRival: false) {
                try run(viewers: options.subscribers ?? 5000, likesASecond: options.messages ?? 2000, on: $0)
            }
        ]
    }

    private func run(viewers: Int, likesASecond: Int, on stage: Stage) throws -> [Figure] {
        let gateways = try stage.startGateways(2, Self.settings)
        let processes = stage.servers(named: "gangway")
        let proxy = try stage.startProxy(before: gateways.map(\.subscribers))
        let members = (0..<Self.members).map { "member\($0)" }
        let devices = (0..<Self.devices).map { "device\($0)" }
        let troll = Spectator(.member(Spectator.troll))
        let audience = (0..<viewers).map { Spectator($0 % 2 == 0 ? .pusherViewer : .socketIOViewer) }
        let staying = audience + members.map { Spectator(.member($0)) }
        let stands = try Stands(staying + [troll], port: proxy, broker: gateways[0].broker)
        for device in devices {
            stands.publisher.publish("online", to: "live/stream/presence/" + device, retained: true)
            stands.publisher.publish("1,2", to: "live/stream/location/" + device, retained: true)
        }
        try stands.run(until: "everyone to be in") { stands.spectators.allSatisfy(\.isIn) }

        stands.likesASecond = likesASecond
        stands.publisher.publish("mute", to: "live/stream/ban/" + Spectator.troll, retained: true)
        stands.isTrollLiking = true
        try stands.run(for: 3)
        stands.publisher.publish("ban", to: "live/stream/ban/" + Spectator.troll, retained: true)
        try stands.run(until: "the troll to be put out") { troll.wasBanned }

        let restarted = try zip(processes, gateways).map { process, ports in
            process.terminate()
            try stands.run(until: "a gateway to stop") { !process.isRunning }
            let fresh = try stage.start(process.name, command: process.command)
            try stands.run(until: "it to be ready") { (try? Stage.isReady(admin: ports.admin)) == true }
            try stands.run(until: "everyone to be back") { staying.allSatisfy(\.isIn) }
            return fresh
        }
        try stands.run(for: 3)
        let before = (memory: restarted.reduce(0) { $0 + $1.residentBytes }, cpu: stage.cpu)
        try stands.run(for: 10)
        let after = (memory: restarted.reduce(0) { $0 + $1.residentBytes }, cpu: stage.cpu)

        stands.likesASecond = 0
        try stands.run(for: 4)
        try check(audience, likes: stands.acceptedLikes, viewers: staying.count)
        let pinned = Dictionary(uniqueKeysWithValues: (members + devices).map { ($0, Optional(1.0)) })
        try Visitor("newcomer", joining: Spectator.presenceChannel, positions: pinned.count, port: proxy)
            .check(apps: ["newcomer"], devices: pinned)
        let absence = staying.map(\.longestAbsence).max() ?? 0
        guard absence < 5 else { throw Failure("an app was away for \(absence.threeDigits) s") }
        guard after.memory < before.memory * 1.1 else { throw Failure("the gateways' memory grew by a tenth") }
        return [
            Figure(name: "longest absence", value: absence, unit: "s"),
            Figure(name: "likes counted", value: Double(stands.acceptedLikes), unit: "likes"),
            Figure(
                name: "CPU of gateways, broker and nginx", value: (after.cpu - before.cpu) * 10, unit: "% of a core"),
            Figure(name: "both gateways' memory", value: after.memory / 1e6, unit: "MB"),
        ]
    }

    private func check(_ audience: [Spectator], likes: Int, viewers: Int) throws {
        for stats in audience.map(\.stats) {
            guard stats?["totals"]?["likes"]?.number?.integer == likes, stats?["viewers"]?.number?.integer == viewers
            else { throw Failure("after \(likes) likes, one of \(viewers) viewers has \(stats?.text ?? "no stats")") }
        }
    }
}
