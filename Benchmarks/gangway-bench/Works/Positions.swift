import Text
import Time

/// Retained positions come over one connection. The peer is `mosquitto_sub -q 1` with MQTT 5 and the largest receive
/// window, writing to /dev/null. The reader's CPU is the gateway's, or that peer's.
struct Positions: Work {
    private static let rooms = 1000
    private static let vansInRoom = 10

    private struct Move {
        let room: Int, van: Int
        let lat: String, lon: String

        init(_ number: Int) {
            room = number % rooms
            van = number / rooms % vansInRoom
            lat = "52.\(1_000_000 + number)"
            lon = "4.\(9_000_000 - number)"
        }
    }

    let name = "positions"
    let summary = "10,000 devices' JSON positions into 1,000 rooms, with one app in each"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 200_000
        let gateway = Trial(subject: "socketio", isRival: false) { stage in
            let door = SocketIODoor()
            let ports = try door.start(on: stage)
            let crowd = try Crowd(of: Self.rooms, at: door, port: ports.subscribers, handshake: door.handshake(inRoom:))
            let endings = (0..<count).map(Move.init).map { Bytes(#"~\#($0.van):\#($0.lat),\#($0.lon)"]"#) }
            var next = Array(0..<Self.rooms)
            var arrived = 0
            return try measure(count, readBy: "gangway", on: stage, broker: ports.broker) { publisher in
                try wait(for: "every position to arrive", pausing: 0) {
                    try publisher.exchange()
                    try crowd.receiveNumbered(waitingMilliseconds: 1) { room, _, message in
                        guard next[room] < count, case let ending = endings[next[room]],
                            message.suffix(ending.count).elementsEqual(ending)
                        else { throw Failure("room \(room) did not get position \(next[room]) next") }
                        next[room] = next[room] + Self.rooms
                        arrived = arrived + 1
                    }
                    return arrived == count
                }
            }
        }
        let bare = Trial(subject: "mosquitto_sub", isRival: true) { stage in
            let port = try stage.startBroker()
            let options = "-h 127.0.0.1 -p \(port) -V 5 -D connect receive-maximum 65535 -q 1 -t live/# -C \(count)"
            let reader = try stage.start(
                "mosquitto_sub", command: ["sh", "-c", "exec mosquitto_sub \(options) >/dev/null"], isTask: true)
            return try measure(count, readBy: reader.name, on: stage, broker: port) { publisher in
                try wait(for: "mosquitto_sub to have every position", pausing: 1000) {
                    try publisher.exchange()
                    return !reader.isRunning
                }
            }
        }
        return [gateway, bare]
    }

    private func measure(
        _ count: Int, readBy reader: String, on stage: Stage, broker: UInt16, drain: (Publisher) throws -> Void
    ) throws -> [Figure] {
        let publisher = try Publisher(port: broker)
        for move in (0..<count).map(Move.init) {
            let payload = #"{"lat":\#(move.lat),"lon":\#(move.lon),"speed":13.5,"heading":84}"#
            publisher.publish(payload, to: "live/r\(move.room)/location/van~\(move.van)", retained: true)
        }
        try stage.waitUntilIdle()
        let servers = try ["mosquitto", reader].map(stage.server)
        func cpu() -> [Seconds] { servers.map { $0.cpu } }
        let start = (time: Clocks.now, cpu: cpu())
        try drain(publisher)
        let each = zip(cpu(), start.cpu).map { ($0 - $1) / Double(count) * 1e6 }
        return [
            Figure(name: "rate", value: Double(count) / (Clocks.now - start.time), unit: "positions/s"),
            Figure(name: "broker CPU for each", value: each[0], unit: "µs"),
            Figure(name: "reader CPU for each", value: each[1], unit: "µs", isCompared: true),
        ]
    }
}
