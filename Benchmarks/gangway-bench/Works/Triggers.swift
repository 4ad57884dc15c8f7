import Crypto
import Glibc
import Text

/// One app hears every trigger. The peer is as many MQTT connections with one publish under way each, and one
/// subscriber at QoS 1, which acknowledges each read in one write. Both are timed until the last like is heard.
struct Triggers: Work {
    private static let connections = 50

    let name = "triggers"
    let summary =
        "signed Pusher triggers, or likes over plain HTTP, on 50 keep-alive connections, each waiting for its answer"

    func trials(_ options: Options) -> [Trial] {
        let count = options.messages ?? 50_000
        let pusher = Trial(subject: "pusher", isRival: false) { stage in
            try run(
                (0..<count).map(Self.trigger), at: PusherDoor(), port: PusherDoor().start(on: stage).subscribers,
                on: stage)
        }
        let http = Trial(subject: "http", isRival: false) { stage in
            let ports = try stage.startGateway(
                "http: { api_key: \(WebClient.apiKey) }\nrooms: { lobby: { http: { open: true } } }")
            let requests = (0..<count).map { WebClient.request("POST", "/rooms/lobby/like", Like.payload(serial: $0)) }
            return try run(requests, at: HTTPDoor(), port: ports.subscribers, on: stage)
        }
        let bare = Trial(subject: "mqtt", isRival: true) { stage in
            let port = try stage.startBroker()
            let subscriber = try Subscriber(port: port, filter: Like.topic, qos: 1)
            let sockets = try (0..<Self.connections).map { _ in try Publisher(port: port).socket }
            let publishes = (0..<count).map { MQTTPacket.publish(Like.payload(serial: $0), to: Like.topic, serial: $0) }
            return try rate(of: publishes, on: sockets, answer: [0x40], stage: stage) { heard in
                try subscriber.receive { payload in
                    guard let serial = Like.serial(in: payload) else { throw Failure("a message is not a like") }
                    try heard(serial)
                }
            }
        }
        return [pusher, http, bare]
    }

    private func run(_ requests: [Bytes], at door: any Peer, port: UInt16, on stage: Stage) throws -> [Figure] {
        let subscriber = try Crowd(of: 1, at: door, port: port)
        let sockets = try (0..<Self.connections).map { _ in try Socket(port: port) }
        return try rate(of: requests, on: sockets, answer: Bytes("HTTP/1.1 200"), stage: stage) { heard in
            try subscriber.receiveNumbered(waitingMilliseconds: 0) { _, serial, _ in try heard(serial) }
        }
    }

    /// `listen` passes on the serial of each like that has reached the subscriber. The clock runs until all have.
    private func rate(
        of requests: [Bytes], on sockets: [Socket], answer: Bytes, stage: Stage,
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
        let (broker, before) = (try stage.server("mosquitto"), stage.cpu)
        let brokerBefore = broker.cpu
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
        let (all, brokers) = (stage.cpu - before, broker.cpu - brokerBefore)
        return [
            Figure(name: "rate", value: Double(answered) / (Clocks.now - start), unit: "requests/s"),
            Figure(name: "broker CPU for each", value: brokers / Double(answered) * 1e6, unit: "µs"),
            Figure(
                name: "gateway CPU against its broker's", value: all > brokers * 1.001 ? all / brokers - 1 : .nan,
                unit: "times"),
        ]
    }

    private static func trigger(serial: Int) -> Bytes {
        request(#"{"name":"like","channels":["likes"],"data":"{\"uuid\":\"fan~\#(serial)\"}"}"#)
    }

    static func request(_ body: String) -> Bytes {
        let query =
            "auth_key=demo-key&auth_timestamp=\(time(nil))&auth_version=1.0&body_md5=\(Digest.md5(Bytes(body)).hex)"
        let signature = Secret("bench-secret").sign(Bytes("POST\n/apps/1/events\n" + query)).hex
        let head = [
            "POST /apps/1/events?\(query)&auth_signature=\(signature) HTTP/1.1", "Host: 127.0.0.1",
            "Content-Type: application/json", "Content-Length: \(body.utf8.count)",
        ]
        return Bytes((head + ["", body]).joined(separator: "\r\n"))
    }
}
