import Glibc
import Text

struct Positions: Work {
    private static let (rooms, vansInRoom) = (1000, 10)

    let name = "positions"
    let summary = "10,000 devices' JSON positions into 1,000 rooms, with one app in each"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 200_000
        let gateway = Trial(subject: "socketio", isRival: false) { stage in
            let door = SocketIODoor()
            let ports = try door.start(on: stage)
            let crowd = try Crowd(of: Self.rooms, at: door, port: ports.subscribers, handshake: door.handshake(inRoom:))
            crowd.cycle = Self.vansInRoom
            return try measure(count, on: stage, broker: ports.broker) {
                try crowd.receiveAll(from: $0, expected: count)
            }
        }
        let bare = Trial(subject: "mosquitto_sub", isRival: true) { stage in
            let port = try stage.startBroker()
            let options = "-h 127.0.0.1 -p \(port) -V 5 -D connect receive-maximum 65535 -q 1 -t live/# -C \(count)"
            let reader = try stage.start(
                "mosquitto_sub", command: ["sh", "-c", "exec mosquitto_sub \(options) >/dev/null"], isTask: true)
            return try measure(count, on: stage, broker: port) { publisher in
                try wait(for: "mosquitto_sub to have every position", pausing: 1000) {
                    try publisher.exchange()
                    return !reader.isRunning
                }
            }
        }
        return [gateway, bare]
    }

    private func measure(_ count: Int, on stage: Stage, broker: UInt16, drain: (Publisher) throws -> Void) throws
        -> [Figure]
    {
        let publisher = try Publisher(port: broker)
        for number in 0..<count {
            let (room, van) = (number % Self.rooms, number / Self.rooms % Self.vansInRoom)
            let payload = #"{"lat":52.\#(100_000 + number),"lon":4.\#(900_000 - number),"speed":13.5,"heading":84}"#
            publisher.publish(payload, to: "live/r\(room)/location/van~\(van)", retained: true)
        }
        try stage.waitUntilIdle()
        let start = Clocks.now
        try drain(publisher)
        return [Figure(name: "rate", value: Double(count) / (Clocks.now - start), unit: "positions/s")]
    }
}
