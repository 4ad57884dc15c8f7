import Glibc
import Text
import Time

/// A child process whose cost is measured.
final class Server {
    let name: String
    let command: [String]
    /// It is meant to end by itself.
    var isTask = false
    private let log: String
    private var pid = pid_t()
    private var clock = clockid_t()
    private var hasEnded = false
    private var status: Int32 = 0
    /// What it spent in all, since its clock ends with it.
    private var usage = rusage()

    init(_ name: String, command: [String], log: String) throws {
        self.name = name
        self.command = command
        self.log = log
        var actions = posix_spawn_file_actions_t()
        posix_spawn_file_actions_init(&actions)
        defer { posix_spawn_file_actions_destroy(&actions) }
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_APPEND, 0)
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO)
        let words = command.map { strdup($0) }
        defer { for word in words { free(word) } }
        let code = posix_spawnp(&pid, command[0], &actions, nil, words + [nil], environ)
        guard code == 0 else { throw Failure(call: "starting \(command[0])", code: code) }
        guard clock_getcpuclockid(pid, &clock) == 0 else {
            kill()
            throw Failure("the CPU clock of \(name) cannot be read")
        }
    }

    /// User and system time of all its threads, as the scheduler counts it: in nanoseconds, not in ticks.
    var cpu: Seconds {
        guard hasEnded else { return Clocks.read(clock) }
        return [usage.ru_utime, usage.ru_stime].reduce(0) { $0 + Seconds($1.tv_sec) + Seconds($1.tv_usec) / 1e6 }
    }

    var residentBytes: Double { (number(after: "VmRSS:", in: "status") ?? .nan) * 1024 }

    /// To files, however briefly they stayed in the page cache.
    var writtenBytes: Double { number(after: "write_bytes:", in: "io") ?? .nan }

    /// Those that read or write, which are most of them.
    var systemCalls: Double {
        (number(after: "syscr:", in: "io") ?? .nan) + (number(after: "syscw:", in: "io") ?? .nan)
    }

    private func number(after label: String, in table: String) -> Double? {
        let file = open("/proc/\(pid)/\(table)", O_RDONLY)
        defer { close(file) }
        var bytes = Bytes(repeating: 0, count: 4096)
        let count = read(file, &bytes, bytes.count)
        let text = String(decoding: bytes.prefix(max(count, 0)), as: UTF8.self)
        let value = text.fields(separatedBy: "\n").lazy.compactMap { $0.removing(prefix: label) }.first
        return value.flatMap { Double($0.trimmed.fields(separatedBy: " ")[0]) }
    }

    var isRunning: Bool {
        hasEnded = hasEnded || wait4(pid, &status, WNOHANG, &usage) != 0
        return !hasEnded
    }

    var hasFailed: Bool { !isRunning && (!isTask || status != 0) }

    var endOfLog: String {
        let file = open(log, O_RDONLY)
        defer { close(file) }
        var bytes = Bytes(repeating: 0, count: 1000)
        let count = pread(file, &bytes, 1000, max(0, lseek(file, 0, SEEK_END) - 1000))
        return String(decoding: bytes.prefix(max(0, count)), as: UTF8.self)
    }

    /// Asks it to stop in good order, and does not wait.
    func terminate() {
        isTask = true
        Glibc.kill(pid, SIGTERM)
    }

    func kill() {
        guard isRunning else { return }
        Glibc.kill(pid, SIGKILL)
        waitpid(pid, nil, 0)
        hasEnded = true
    }
}
