import Crypto
import Glibc
import Text

/// One app hears every trigger. The peer is as many MQTT connections with one publish under way each, and one
/// subscriber at QoS 1, which acknowledges each read in one write. Both are timed until the last like is heard.
struct Triggers: Work {
    private static let connections = 50

    let name = "triggers"
    let summary = "signed HTTP triggers on 50 keep-alive connections, each waiting for its answer"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 50_000
        let gateway = Trial(subject: "pusher", isRival: false) { stage in
            let door = PusherDoor()
            let port = try door.start(on: stage).subscribers
            let subscriber = try Crowd(of: 1, at: door, port: port)
            let sockets = try (0..<Self.connections).map { _ in try Socket(port: port) }
            return try rate(of: (0..<count).map(Self.trigger), on: sockets, answer: Bytes("HTTP/1.1 200")) { heard in
                try subscriber.receiveNumbered(waitingMilliseconds: 0) { _, serial, _ in try heard(serial) }
            }
        }
        let bare = Trial(subject: "mqtt", isRival: true) { stage in
            let port = try stage.startBroker()
            let subscriber = try Subscriber(port: port, filter: Like.topic, qos: 1)
            let sockets = try (0..<Self.connections).map { _ in try Publisher(port: port).socket }
            let publishes = (0..<count).map { MQTTPacket.publish(Like.payload(serial: $0), to: Like.topic, serial: $0) }
            return try rate(of: publishes, on: sockets, answer: [0x40]) { heard in
                try subscriber.receive { payload in
                    guard let serial = Like.serial(in: payload) else { throw Failure("a message is not a like") }
                    try heard(serial)
                }
            }
        }
        return [gateway, bare]
    }

    /// `listen` passes on the serial of each like that has reached the subscriber. The clock runs until all have.
    private func rate(
        of requests: [Bytes], on sockets: [Socket], answer: Bytes,
        listen: (_ heard: (Int) throws -> Void) throws -> Void
    ) throws -> [Figure] {
        // Each connection numbers its own likes, since nothing orders one connection's against another's.
        var next = Array(sockets.indices)
        var arrived = 0
        func heard(_ serial: Int) throws {
            guard serial == next[serial % sockets.count] else { throw Failure("like \(serial) is out of order") }
            next[serial % sockets.count] += sockets.count
            arrived += 1
        }

        let poller = Poller()
        let start = Clocks.now
        var current = Array(sockets.indices)
        var answered = 0
        for (socket, request) in zip(sockets, requests) {
            try poller.add(socket)
            try socket.send(request)
        }
        while answered < requests.count {
            let ready = try poller.forEachReadable(waitingMilliseconds: Int32(patience * 1000)) { index in
                guard try sockets[index].receive(atMost: 512).starts(with: answer) else {
                    throw Failure("request \(current[index]) was refused")
                }
                answered = answered + 1
                current[index] = current[index] + sockets.count
                if current[index] < requests.count { try sockets[index].send(requests[current[index]]) }
            }
            guard ready > 0 else { throw Failure("only \(answered) of \(requests.count) requests were answered") }
            try listen(heard)
        }
        try wait(for: "every like to arrive", pausing: 0) {
            try listen(heard)
            return arrived == requests.count
        }
        return [Figure(name: "rate", value: Double(answered) / (Clocks.now - start), unit: "requests/s")]
    }

    private static func trigger(serial: Int) -> Bytes {
        request(#"{"name":"like","channels":["likes"],"data":"{\"uuid\":\"fan~\#(serial)\"}"}"#)
    }

    static func request(_ body: String) -> Bytes {
        let query =
            "auth_key=demo-key&auth_timestamp=\(time(nil))&auth_version=1.0&body_md5=\(Digest.md5(Bytes(body)).hex)"
        let signature = Secret("demo-secret").sign(Bytes("POST\n/apps/1/events\n" + query)).hex
        let head = [
            "POST /apps/1/events?\(query)&auth_signature=\(signature) HTTP/1.1", "Host: 127.0.0.1",
            "Content-Type: application/json", "Content-Length: \(body.utf8.count)",
        ]
        return Bytes((head + ["", body]).joined(separator: "\r\n"))
    }
}
