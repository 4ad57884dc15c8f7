import Gateway
import Signals

extension Command {
    static let demo = Command(
        name: "demo", summary: "Fill a room with simulated devices, until SIGINT or SIGTERM",
        flags: [.config, .room, .devices, .seconds], example: "gangway demo --room lobby --devices 50"
    ) { arguments throws(UsageError) in
        let room = try arguments.value(.room, rule: RoomName.rule, RoomName.init) ?? .lobby
        let count =
            try arguments.value(.devices, rule: "give 1 to 10000") {
                Int($0).flatMap { (1...10_000).contains($0) ? $0 : nil }
            } ?? 12
        let duration = try arguments.value(.seconds, rule: "give a positive number") {
            Double($0).flatMap { $0 > 0 ? $0 : nil }
        }
        guard let configuration = arguments.loadConfiguration() else { return ExitStatus.badUsage }
        let watch = configuration.admin.map { " Watch them at \($0.listener.url)/#\(room)" } ?? ""
        Console.error("Starting \(count) devices in \(room); Ctrl-C stops them.\(watch)")
        do {
            let tracks = configuration.roomRules.audience(of: room).tracks
            try Demo.run(settings: configuration.mqtt, room: room, tracks: tracks, devices: count, duration: duration)
            return ExitStatus.success
        } catch {
            Console.error("gangway demo: \(error)")
            return ExitStatus.failure
        }
    }
}

extension Flag {
    fileprivate static let room = Flag(name: "--room", placeholder: "ROOM", help: "The room to fill (default lobby)")
    fileprivate static let devices = Flag(
        name: "--devices", placeholder: "COUNT", help: "How many devices (default 12)")
    fileprivate static let seconds = Flag(name: "--seconds", placeholder: "N", help: "Stop after this many seconds")
}
