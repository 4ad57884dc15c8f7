import Glibc

/// A program that `run --with-broker` has started beside the gateway.
final class ChildProcess {
    let id: pid_t
    private var status: Int32?

    /// It takes the first of the `programs` that can be started.
    init?(_ programs: [String], arguments: [String]) {
        var attributes = posix_spawnattr_t()
        posix_spawnattr_init(&attributes)
        defer { posix_spawnattr_destroy(&attributes) }
        // A process group of its own, so that Ctrl-C leaves it up until we have withdrawn our claims.
        posix_spawnattr_setflags(&attributes, Int16(POSIX_SPAWN_SETPGROUP))
        let words = arguments.map { (argument: String) in strdup(argument) }
        defer { for word in words { free(word) } }
        var process: pid_t = 0
        guard programs.contains(where: { posix_spawnp(&process, $0, nil, &attributes, words + [nil], environ) == 0 })
        else { return nil }
        id = process
    }

    var isRunning: Bool {
        var ending: Int32 = 0
        if status == nil, waitpid(id, &ending, WNOHANG) != 0 { status = ending }
        return status == nil
    }

    var wasKilled: Bool { (status ?? 0) & 0x7F != 0 }

    func stop() {
        guard isRunning else { return }
        kill(id, SIGTERM)
        waitpid(id, nil, 0)
    }
}
