import Text

/// Something that one party does to a gateway, in the room `big`.
struct Disturbance {
    typealias Action = () throws -> Void

    let name: String
    /// Further lines of bridge.yml.
    var settings = ""
    /// The keys of its `socketio` section.
    var socketIOSettings: (Stage) throws -> String = { _ in "" }
    var isHerd = false
    /// Sets the scene, and gives what is to be measured.
    let prepare: (Stage, Ports, Mob) throws -> Action

    /// Nil leaves each crowd its own size.
    static func all(crowdSize: Int?) -> [Disturbance] {
        let herdSize = crowdSize ?? 10_000
        return [
            rosters, fragments, pusherHerd(of: herdSize), socketIOHerd(of: herdSize), tokens(crowdSize ?? 5000),
            channelChurn, channelHoard, handshakes, slowNewcomer, discovery,
        ]
    }

    private static let pusherPath = PusherDoor.path
    private static let socketIOPath = SocketIODoor.path

    private static var rosters: Self {
        Self(name: "rosters") { _, ports, mob in
            try retain("online", as: "presence", times: 20_000, ports)
            let guest = try mob.openWebSocket(socketIOPath).socket
            return {
                try guest.send("40")
                for id in 0..<199 { try guest.send(#"42\#(id)["members"]"#) }
            }
        }
    }

    private static var fragments: Self {
        Self(name: "fragments") { _, _, mob in
            let sockets = try (0..<20).map { _ in try mob.openWebSocket(pusherPath).socket.socket }
            let continuation: Bytes = [0, 0x81, 0, 0, 0, 0, UInt8(ascii: "x")]
            let message = [1] + Bytes(repeatElement(continuation, count: 999_000).joined().dropFirst())
            return { for socket in sockets { try socket.send(message) } }
        }
    }

    private static func pusherHerd(of size: Int) -> Self {
        Self(name: "herd-pusher", isHerd: true) { _, _, mob in
            let joins = try (0..<size).map { user in
                let (socket, hello) = try mob.openWebSocket(pusherPath)
                return (socket, joinFrame(as: "viewer\(user)", after: hello))
            }
            mob.greeting = "subscription_succeeded"
            return { for (socket, frame) in joins { try socket.send(frame) } }
        }
    }

    private static func socketIOHerd(of size: Int) -> Self {
        Self(name: "herd-socketio", isHerd: true) { _, _, mob in
            let sockets = try (0..<size).map { _ in try mob.openWebSocket(socketIOPath).socket }
            mob.greeting = "40{"
            return { for socket in sockets { try socket.send("40") } }
        }
    }

    private static func tokens(_ count: Int) -> Self {
        let provider = IdentityProvider()
        var disturbance = Self(name: "tokens") { _, _, mob in
            try provider.serveKeyOnce()
            let joins = try (0..<count).map { user in
                (try mob.openWebSocket(socketIOPath).socket, try provider.token(for: "viewer\(user)", in: "big"))
            }
            mob.greeting = "40{"
            return { for (socket, token) in joins { try socket.send(#"40{"token":"\#(token)"}"#) } }
        }
        disturbance.socketIOSettings = { try provider.listen(on: $0.freePort()) }
        return disturbance
    }

    private static var channelChurn: Self {
        Self(name: "channel-churn") { _, _, mob in
            let sockets = try (0..<60).map { _ in try mob.openWebSocket(pusherPath).socket }
            return {
                let start = Clocks.now
                for round in 0..<5 * 190 {
                    Clocks.sleep(until: start + Double(round) / 190)
                    for (index, socket) in sockets.enumerated() {
                        try socket.send(frame("subscribe", "c\(index)-\(round)"))
                        try socket.send(frame("unsubscribe", "c\(index)-\(round)"))
                    }
                    try mob.read()
                }
            }
        }
    }

    private static var channelHoard: Self {
        Self(name: "channel-hoard") { _, _, mob in
            let sockets = try (0..<200).map { _ in try mob.openWebSocket(pusherPath).socket }
            return {
                for (index, socket) in sockets.enumerated() {
                    for channel in 0..<1000 { try socket.send(frame("subscribe", "c\(index)-\(channel)")) }
                    try mob.read()
                }
            }
        }
    }

    private static var handshakes: Self {
        Self(name: "handshakes") { stage, ports, mob in
            let (socket, path) = (try mob.connect(), "/socket.io/?EIO=3&transport=polling")
            return {
                for count in 0..<21_000 {
                    try socket.get(path)
                    if count % 100 == 0 { try mob.read() }
                }
                try mob.drain(untilIdle: stage)
                let honest = try Socket(port: ports.subscribers)
                try honest.get(path)
                guard try honest.responseStatus() == 200 else { throw Failure("an honest client was refused") }
            }
        }
    }

    private static var slowNewcomer: Self {
        Self(name: "slow-newcomer") { _, ports, _ in
            let positions = 100_000
            try retain("52.3731,4.8922", as: "location", times: positions, ports)
            let (socket, hello) = try Mob(port: ports.subscribers).openWebSocket(pusherPath)
            return {
                try socket.send(joinFrame(as: "dispatcher", after: hello))
                // 25,000 bytes every 10 ms are 20 Mbit/s.
                try withUnsafeTemporaryAllocation(byteCount: 25_000, alignment: 1) { buffer in
                    while socket.messageCount <= positions {
                        let next = Clocks.now + 0.01
                        try socket.receive(using: buffer, waiting: true) { _ in }
                        Clocks.sleep(until: next)
                    }
                }
            }
        }
    }

    private static var discovery: Self {
        Self(name: "discovery", settings: "homeassistant: { rooms: [big] }") { stage, ports, mob in
            try retain("online", as: "presence", times: 50_000, ports)
            try mob.drain(untilIdle: stage)
            let homeAssistant = try Publisher(port: ports.broker)
            return {
                homeAssistant.publish("online", to: "homeassistant/status")
                try homeAssistant.finish()
            }
        }
    }

    private static func retain(_ payload: String, as signal: String, times count: Int, _ ports: Ports) throws {
        let publisher = try Publisher(port: ports.broker)
        for van in 0..<count { publisher.publish(payload, to: "live/big/\(signal)/van\(van)", retained: true) }
        try publisher.finish()
    }

    private static func frame(_ action: String, _ channel: String) -> String {
        #"{"event":"pusher:\#(action)","data":{"channel":"\#(channel)"}}"#
    }

    private static func joinFrame(as user: String, after hello: String) -> String {
        PusherDoor.joinFrame(to: "presence-big", as: user, after: hello)
    }
}
