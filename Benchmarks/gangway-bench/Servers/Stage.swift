import Glibc
import Text
import Time

/// The servers and files of one trial.
final class Stage {
    var gangway = environment("GANGWAY") ?? CommandLine.arguments[0].removing(suffix: "-bench") ?? "gangway"
    let directory: String
    /// Comes before the command of each gateway that is started.
    var prefix: [String] = []
    private var files: [String] = []
    private var folders: [String] = []
    private var reservations: [Socket] = []
    private var servers: [Server] = []

    /// Ends the servers and removes the files afterwards. A failure is given the ends of their logs.
    static func with<Result>(_ body: (Stage) throws -> Result) throws -> Result {
        let stage = try Stage()
        defer { stage.clear() }
        do {
            let result = try body(stage)
            try stage.checkServers()
            return result
        } catch {
            throw Failure("\(error)" + stage.servers.map { "\n--- \($0.name) ---\n\($0.endOfLog)" }.joined())
        }
    }

    private init() throws {
        var template = Array(((environment("TMPDIR") ?? "/tmp") + "/gangway-bench-XXXXXX").utf8CString)
        guard
            let path = template.withUnsafeMutableBufferPointer({
                $0.baseAddress.flatMap { mkdtemp($0) }.map { String(cString: $0) }
            })
        else { throw Failure(call: "making a temporary directory") }
        directory = path
    }

    /// What all servers have spent so far.
    var cpu: Seconds { servers.reduce(0) { $0 + $1.cpu } }

    func freePort() throws -> UInt16 {
        let (socket, port) = try Socket.reservingPort()
        reservations.append(socket)
        return port
    }

    /// Returns the path.
    func write(_ text: String, toFile name: String) throws -> String {
        let path = "\(directory)/\(files.count)-\(name)"
        files.append(path)
        let file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0o600)
        defer { close(file) }
        guard file >= 0, Glibc.write(file, text, text.utf8.count) == text.utf8.count else {
            throw Failure(call: "writing \(path)")
        }
        return path
    }

    /// The path of one that a server will make and fill.
    func folder(_ name: String) -> String {
        folders.append("\(directory)/\(name)")
        return "\(directory)/\(name)"
    }

    static func files(in folder: String) -> [(path: String, size: Int)] {
        var found = glob_t()
        defer { globfree(&found) }
        guard glob(folder + "/*", 0, nil, &found) == 0 else { return [] }
        return (0..<Int(found.gl_pathc)).compactMap { found.gl_pathv[$0] }.map { path in
            var status = stat()
            stat(path, &status)
            return (String(cString: path), status.st_size)
        }
    }

    @discardableResult func start(
        _ name: String, command: [String], listeningOn port: UInt16? = nil, isTask: Bool = false
    ) throws -> Server {
        let server = try Server(name, command: command, log: write("", toFile: name + ".log"))
        server.isTask = isTask
        servers.append(server)
        if let port { try waitUntilListening(on: port) }
        return server
    }

    func servers(named name: String) -> [Server] { servers.filter { $0.name == name } }

    /// The newest of that name.
    func server(_ name: String) throws -> Server {
        guard let server = servers.last(where: { $0.name == name }) else { throw Failure("\(name) was not started") }
        return server
    }

    func waitUntilListening(on port: UInt16) throws {
        try wait(for: "a server on port \(port)") {
            try checkServers()
            return (try? Socket(port: port)) != nil
        }
    }

    /// Keeps the tail of one phase out of the next one's figures, and the tail of a measured phase in its own.
    func waitUntilIdle() throws {
        try wait(for: "the servers to be idle") {
            let before = cpu
            usleep(100_000)
            return cpu - before < 0.005
        }
    }

    private func checkServers() throws {
        if let failed = servers.first(where: \.hasFailed) { throw Failure("\(failed.name) has failed") }
    }

    private static func remove(_ path: String) {
        for file in files(in: path) { remove(file.path) }
        Glibc.remove(path)
    }

    private func clear() {
        for server in servers.reversed() { server.kill() }
        (files + folders).forEach(Self.remove)
        rmdir(directory)
    }
}

func environment(_ name: String) -> String? { getenv(name).map { String(cString: $0) } }
