import Glibc
import Net

/// A Mosquitto of our own on loopback, for trying things out: open to anyone on this machine.
final class PrivateBroker {
    /// The tuning of packaging/mosquitto/mosquitto.conf.
    static let recommendedSettings = [
        "persistence true", "autosave_interval 30", "set_tcp_nodelay true", "max_queued_messages 1000000",
        "max_queued_bytes 536870912", "upgrade_outgoing_qos true", "max_inflight_messages 256",
        "max_packet_size 4194304",
    ]
    /// Mosquitto reads all that it has saved before it listens.
    private static let secondsToStart = 60

    let process: ChildProcess

    init(at address: SocketAddress, savingIn folder: StateFolder) throws(NetProblem) {
        var template = Array("/tmp/gangway-mosquitto-XXXXXX".utf8CString)
        let file = mkstemp(&template)
        guard file >= 0 else {
            throw NetProblem("cannot write a file for Mosquitto: \(String(cString: strerror(errno)))")
        }
        let path = String(decoding: template.dropLast().map(UInt8.init), as: UTF8.self)
        defer { unlink(path) }
        let lines = [
            "listener \(address.port) \(address.ip)", "allow_anonymous true", "log_type error",
            "persistence_location \(folder.path)/",
            // Started by root, it would otherwise become a user who cannot write there. For anyone else this does nothing.
            "user root",
        ]
        let text = (lines + Self.recommendedSettings).map { $0 + "\n" }.joined()
        _ = write(file, text, text.utf8.count)
        close(file)

        // Debian puts it in /usr/sbin, which is not on an ordinary user's path.
        guard let started = ChildProcess(["mosquitto", "/usr/sbin/mosquitto"], arguments: ["mosquitto", "-c", path])
        else {
            throw NetProblem("cannot start mosquitto. Install it (apt install mosquitto), or leave out --with-broker")
        }
        process = started
        for _ in 0..<Self.secondsToStart * 100 {
            if address.acceptsConnections { return }
            guard process.isRunning else {
                throw NetProblem(
                    "Mosquitto could not start on \(address). If it cannot read what it saved, delete \(folder.path)")
            }
            usleep(10_000)
        }
        stop()
        throw NetProblem("Mosquitto did not answer on \(address) within \(Self.secondsToStart) s")
    }

    func stop() { process.stop() }
}
