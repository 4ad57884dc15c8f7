/// Mosquitto's own WebSocket listener. Its subscribers ask for QoS 0, which costs it least.
struct MosquittoListener: Peer {
    let name = "mosquitto"
    let isRival = true
    let handshake = Handshake(
        path: "/mqtt", subprotocol: "mqtt",
        steps: [
            .send(MQTTPacket.connect, as: .binary),
            .send(MQTTPacket.subscribe(to: Like.topic + "/#"), as: .binary),
            .expect(MQTTPacket.subscribed),
        ])

    func start(on stage: Stage) throws -> Ports {
        let port = try stage.freePort()
        // `socket_domain` keeps libwebsockets from opening an IPv6 socket, which an IPv4 address would not confine.
        let broker = try stage.startBroker("listener \(port) 127.0.0.1\nprotocol websockets\nsocket_domain ipv4")
        try stage.waitUntilListening(on: port)
        return Ports(broker: broker, subscribers: port)
    }
}
