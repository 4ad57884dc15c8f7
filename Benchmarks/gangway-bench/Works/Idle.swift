import Time

struct Idle: Work {
    /// Four of Socket.IO's pings for each socket, and one renewal of each member's claim.
    private static let span: Seconds = 95

    let name = "idle"
    let summary = "15,000 idle sockets in rooms of 10, and a room of 10 beside them"

    func trials(_ options: Options) -> [Trial] {
        let count = options.subscribers ?? 15_000
        let pusher = PusherDoor()
        let socketio = SocketIODoor()
        let http = HTTPDoor()
        return [
            Trial(subject: pusher.name, isRival: false) {
                try run(pusher, count, on: $0, handshake: pusher.handshake(inRoom:))
            },
            Trial(subject: socketio.name, isRival: false) {
                try run(socketio, count, on: $0, handshake: socketio.handshake(inRoom:))
            },
            Trial(subject: http.name, isRival: false) {
                try run(http, count, on: $0, handshake: http.handshake(inRoom:))
            },
        ]
    }

    private func run(_ peer: any Peer, _ count: Int, on stage: Stage, handshake: @escaping (Int) -> Handshake) throws
        -> [Figure]
    {
        let ports = try peer.start(on: stage)
        let gateway = try stage.server("gangway")
        let atStart = gateway.residentBytes
        let room = try Audience(of: 10, at: peer, on: stage, ports: ports)
        let alone = try room.pace(likes: 1000, every: 0.002).cpu

        let before = gateway.residentBytes
        let idlers = try Crowd(of: count, at: peer, port: ports.subscribers) { handshake($0 / 10) }
        func pass(_ time: Seconds) throws {
            let end = Clocks.now + time
            while Clocks.now < end {
                try idlers.receive(waitingMilliseconds: 100)
                try room.crowd.receive()
            }
        }
        try pass(2)
        let cpuBefore = gateway.cpu
        try pass(Self.span)
        let idleCPU = gateway.cpu - cpuBefore
        let after = gateway.residentBytes
        let beside = try room.pace(likes: 1000, every: 0.002) { try idlers.receive() }.cpu
        return [
            Figure(name: "memory a socket", value: (after - before) / Double(count), unit: "B"),
            Figure(name: "memory at start", value: atStart / 1e6, unit: "MB"),
            Figure(name: "gateway CPU", value: idleCPU / Self.span * 100, unit: "% of a core"),
            Figure(name: "small room's CPU against alone", value: beside / alone, unit: "times"),
        ]
    }
}
