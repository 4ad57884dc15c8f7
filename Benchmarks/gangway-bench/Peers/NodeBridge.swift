/// The bridge that people write themselves, on Debian's node-ws and node-mqtt. It encodes each like once.
struct NodeBridge: Peer {
    let name = "node"
    let isRival = true
    let handshake = Handshake(path: "/", steps: [.expect("ready")])

    private static let script = """
        const { WebSocketServer } = require("ws");
        const [broker, port] = process.argv.slice(2);
        const client = require("mqtt").connect(`mqtt://127.0.0.1:${broker}`);
        client.subscribe("\(Like.topic)/#", () => {
          const server = new WebSocketServer({ host: "127.0.0.1", port });
          server.on("connection", (socket) => socket.on("error", () => {}).send("ready"));
          client.on("message", (_topic, payload) => {
            const data = JSON.stringify({ uuid: JSON.parse(payload).uuid });
            const frame = Buffer.from(JSON.stringify({ event: "like", channel: "likes", data }));
            for (const socket of server.clients) socket.send(frame, { binary: false });
          });
        });
        """

    func start(on stage: Stage) throws -> Ports {
        let broker = try stage.startBroker()
        let port = try stage.freePort()
        let script = try stage.write(Self.script, toFile: "bridge.js")
        try stage.start(
            "node", command: ["env", "NODE_PATH=/usr/share/nodejs", "node", script, "\(broker)", "\(port)"],
            listeningOn: port)
        return Ports(broker: broker, subscribers: port)
    }
}
