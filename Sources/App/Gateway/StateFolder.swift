import Glibc
import Net
import Text

/// Where the private broker of one port saves. Only its owner can open it, since it holds positions and the gateways' keys.
struct StateFolder {
    let path: String

    /// Makes it, if it is not there.
    init(forPort port: some BinaryInteger, environment: [String: String]) throws(NetProblem) {
        guard let home = Self.stateHome(in: environment) else {
            throw NetProblem("--with-broker has no home folder to save in. Set XDG_STATE_HOME to an absolute path")
        }
        path = "\(home)/gangway/\(port)"
        // The path becomes a line of Mosquitto's settings.
        guard !path.utf8.contains(where: { $0 < 0x20 }) else { throw problem("its name has a control character") }
        var folder = ""
        for name in path.fields(separatedBy: "/") where !name.isEmpty {
            folder += "/" + name
            guard mkdir(folder, 0o700) == 0 || errno == EEXIST else { throw problem(String(cString: strerror(errno))) }
        }
        var status = stat()
        guard stat(path, &status) == 0, status.st_mode & S_IFMT == S_IFDIR else { throw problem("it is not a folder") }
        guard status.st_uid == geteuid() else { throw problem("it belongs to another user") }
        guard chmod(path, 0o700) == 0 else { throw problem(String(cString: strerror(errno))) }
    }

    /// The XDG Base Directory Specification has a relative path ignored.
    private static func stateHome(in environment: [String: String]) -> String? {
        if let path = environment["XDG_STATE_HOME"], path.begins(with: "/") { return path }
        if let home = environment["HOME"], home.begins(with: "/") { return home + "/.local/state" }
        guard let home = getpwuid(geteuid())?.pointee.pw_dir else { return nil }
        return String(cString: home) + "/.local/state"
    }

    private func problem(_ reason: String) -> NetProblem {
        NetProblem("--with-broker cannot save in \(path): \(reason). Set XDG_STATE_HOME to a folder of your own")
    }
}
