/// The least that delivering can cost: no broker, and nothing to read or encode. Its server is a `FrameServer`.
struct ReadyFrames: Peer {
    let likes: Int
    let name = "frames"
    let isRival = true
    let handshake = Handshake(path: "/", steps: [])

    func start(on stage: Stage) throws -> Ports {
        let port = try stage.freePort()
        try stage.start(name, command: ["/proc/self/exe", FrameServer.flag, "\(port)", "\(likes)"], listeningOn: port)
        return Ports(broker: 0, subscribers: port)
    }
}
