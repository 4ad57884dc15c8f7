import Glibc
import Net
import Telemetry
import Time

/// The recorder that `run --with-broker` keeps running beside the gateway.
final class PrivateRecorder {
    private static let checkInterval: Seconds = 2

    private let configuration: String
    private let loop: EventLoop
    private let log: Log
    private var process: ChildProcess?
    private lazy var timer = Timer(loop) { [unowned self] in check() }

    init(configuration: String, loop: EventLoop, log: Log) {
        self.configuration = configuration
        self.loop = loop
        self.log = log
    }

    /// At the start, and after each reload.
    func follow(isWanted: Bool) {
        if !isWanted {
            process.take()?.stop()
        } else if let process, process.isRunning {
            kill(process.id, SIGHUP)
        } else {
            start()
        }
    }

    private func start() {
        process = ChildProcess(["/proc/self/exe"], arguments: ["gangway", "record", "-c", configuration])
        if let process { log.info("started the recorder (process \(process.id))") }
        timer.start(after: Self.checkInterval)
    }

    /// One that has ended by itself has said why, and would only do so again.
    private func check() {
        guard let process else { return }
        guard !process.isRunning else { return timer.start(after: Self.checkInterval) }
        log.error(
            "the recorder has " + (process.wasKilled ? "been killed" : "ended, so no tracks are kept until a reload"))
        if process.wasKilled { start() }
    }
}
