import Glibc

extension Stage {
    /// Returns its MQTT port. `settings` are further lines of its configuration file.
    func startBroker(_ settings: String = "") throws -> UInt16 {
        let port = try freePort()
        // The tuning of packaging/mosquitto/mosquitto.conf, for every subject alike.
        let config = """
            allow_anonymous true
            set_tcp_nodelay true
            max_queued_messages 1000000
            max_queued_bytes 536870912
            upgrade_outgoing_qos true
            max_inflight_messages 256
            max_packet_size 4194304
            listener \(port) 127.0.0.1
            \(settings)

            """
        let command = [Self.mosquitto, "-c", try write(config, toFile: "mosquitto.conf")]
        try start("mosquitto", command: command, listeningOn: port)
        return port
    }

    /// Starts a broker and a gateway, and waits until that is ready. `settings` are the doors and rooms.
    func startGateway(_ settings: String, isSecure: Bool = false, brokerSettings: String = "") throws -> Ports {
        try addGateway(settings, broker: startBroker(brokerSettings), isSecure: isSecure)
    }

    /// Starts a broker, and each gateway once the one before it is ready, so that the first is the oldest.
    func startGateways(_ count: Int, _ settings: String) throws -> [Ports] {
        let broker = try startBroker()
        let gateways = try (0..<count).map { _ in try addGateway(settings, broker: broker) }
        // Their parts are settled once each has heard every other's heartbeat, and those are 5 s apart.
        Clocks.sleep(until: Clocks.now + 6)
        return gateways
    }

    private func addGateway(_ settings: String, broker: UInt16, isSecure: Bool = false) throws -> Ports {
        let (doors, admin) = try launchGateway(settings, broker: broker, isSecure: isSecure)
        try wait(for: "the gateway to be ready") { try Self.isReady(admin: admin) }
        return Ports(broker: broker, subscribers: doors, admin: admin)
    }

    static func isReady(admin port: UInt16) throws -> Bool {
        let socket = try Socket(port: port)
        try socket.get("/readyz")
        return try socket.responseStatus() == 200
    }

    /// Outputs begin only then.
    func waitUntilLeading(_ gateway: Ports) throws {
        try wait(for: "the gateway to lead") { try Metrics(port: gateway.admin)["leader"] == 1 }
        try waitUntilIdle()
    }

    /// Starts nginx, which deals WebSockets among these ports, and returns its own.
    func startProxy(before ports: [UInt16]) throws -> UInt16 {
        try startNginx { port in
            """
            upstream gangway { \(ports.map { "server 127.0.0.1:\($0) max_fails=0;" }.joined(separator: " ")) }
            server {
                listen 127.0.0.1:\(port) backlog=4096;
                location / {
                    proxy_pass http://gangway;
                    proxy_http_version 1.1;
                    proxy_set_header Upgrade $http_upgrade;
                    proxy_set_header Connection upgrade;
                    proxy_read_timeout 180s;
                }
            }
            """
        }
    }

    /// As one process. `servers` is given its port, which is returned.
    func startNginx(loading module: String? = nil, servers: (UInt16) -> String) throws -> UInt16 {
        let port = try freePort()
        let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map { "\($0)_temp_path \(directory);" }
        let config = """
            \(module.map { "load_module /usr/lib/nginx/modules/\($0).so;" } ?? "")
            daemon off; master_process off; pid \(try write("", toFile: "nginx.pid"));
            events { worker_connections 19000; }
            http {
                \(paths.joined(separator: " "))
                access_log off;
                \(servers(port))
            }

            """
        let command = [Self.daemon("nginx"), "-e", "stderr", "-c", try write(config, toFile: "nginx.conf")]
        try start("nginx", command: command, listeningOn: port)
        return port
    }

    func launchGateway(_ settings: String, broker: UInt16, isSecure: Bool = false) throws -> (
        doors: UInt16, admin: UInt16
    ) {
        let doors = try freePort()
        let admin = try freePort()
        let listener =
            isSecure ? "{ url: 'https://127.0.0.1:\(doors)', \(try certificate()) }" : "http://127.0.0.1:\(doors)"
        let config = """
            version: 1
            mqtt: { url: "mqtt://127.0.0.1:\(broker)" }
            listen: \(listener)
            admin: { listen: "http://127.0.0.1:\(admin)" }
            \(settings)

            """
        try start(
            "gangway", command: prefix + [gangway, "run", "-c", try write(config, toFile: "bridge.yml")],
            listeningOn: admin
        )
        return (doors, admin)
    }

    private func certificate() throws -> String {
        let certificate = try write("", toFile: "cert.pem")
        let key = try write("", toFile: "key.pem")
        let command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench".fields(
            separatedBy: " ")
        let openssl = try start("openssl", command: command + ["-out", certificate, "-keyout", key], isTask: true)
        try wait(for: "a certificate") { !openssl.isRunning }
        return "cert: '\(certificate)', key: '\(key)'"
    }

    private static var mosquitto: String { environment("MOSQUITTO") ?? daemon("mosquitto") }

    /// Debian puts those where only root's PATH looks.
    static func daemon(_ name: String) -> String {
        access("/usr/sbin/" + name, X_OK) == 0 ? "/usr/sbin/" + name : name
    }
}
