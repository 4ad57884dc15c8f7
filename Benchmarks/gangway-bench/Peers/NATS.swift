/// nats-server, with its own MQTT listener for the likes and its own WebSocket listener for the subscribers.
struct NATS: Peer {
    let name = "nats"
    let isRival = true
    let handshake = Handshake(
        path: "/", hasLines: true,
        steps: [
            .expect("INFO"), .send("CONNECT {\"verbose\":false}\r\nSUB live.lobby.like 1\r\nPING\r\n"), .expect("PONG"),
        ])

    func start(on stage: Stage) throws -> Ports {
        let (broker, subscribers) = (try stage.freePort(), try stage.freePort())
        // Its MQTT listener needs JetStream.
        let config = """
            server_name: bench
            listen: "127.0.0.1:\(try stage.freePort())"
            jetstream { store_dir: "\(stage.folder("nats"))" }
            mqtt { listen: "127.0.0.1:\(broker)" }
            websocket { listen: "127.0.0.1:\(subscribers)", no_tls: true }

            """
        try stage.start(
            "nats", command: [Stage.daemon("nats-server"), "-c", try stage.write(config, toFile: "nats.conf")],
            listeningOn: broker)
        try stage.waitUntilListening(on: subscribers)
        return Ports(broker: broker, subscribers: subscribers)
    }

    func reply(to message: UnsafeRawBufferPointer) -> String? { message.starts(with: "PING".utf8) ? "PONG\r\n" : nil }
}
