import Glibc
import Text

extension Stage {
    /// Returns its MQTT port. `settings` are further lines of its configuration file.
    func startBroker(_ settings: String = "") throws -> UInt16 {
        let port = try freePort()
        // By default Mosquitto drops what it holds for a subscriber beyond 1,000 messages.
        let config = """
            allow_anonymous true
            set_tcp_nodelay true
            max_queued_messages 1000000
            listener \(port) 127.0.0.1
            \(settings)

            """
        let command = [Self.mosquitto, "-c", try write(config, toFile: "mosquitto.conf")]
        try start("mosquitto", command: command, listeningOn: port)
        return port
    }

    /// Starts a broker and a gateway, and waits until that is ready. `settings` are the doors and rooms.
    func startGateway(_ settings: String) throws -> Ports {
        let broker = try startBroker()
        let (doors, admin) = (try freePort(), try freePort())
        let config = """
            version: 1
            mqtt: { url: "mqtt://127.0.0.1:\(broker)" }
            listen: ["http://127.0.0.1:\(doors)"]
            admin: { listen: "http://127.0.0.1:\(admin)" }
            \(settings)

            """
        let command = [Self.gangway, "run", "-c", try write(config, toFile: "bridge.yml")]
        try start("gangway", command: command, listeningOn: admin)
        try wait(for: "the gateway to be ready") {
            let socket = try Socket(port: admin)
            try socket.get("/readyz")
            return try socket.responseStatus() == 200
        }
        return Ports(broker: broker, subscribers: doors)
    }

    private static var mosquitto: String {
        // Debian puts it where only root's PATH looks.
        environment("MOSQUITTO") ?? (access("/usr/sbin/mosquitto", X_OK) == 0 ? "/usr/sbin/mosquitto" : "mosquitto")
    }

    private static var gangway: String {
        environment("GANGWAY") ?? CommandLine.arguments[0].removing(suffix: "-bench") ?? "gangway"
    }
}
