import Config
import Glibc
import Net
import Recorder
import Telemetry

/// The process of `gangway record`.
package enum Recording {
    /// Records until SIGTERM or SIGINT, reloads `path` on SIGHUP, and gives the exit status.
    package static func run(_ file: ConfigFile<Configuration>, path: String, environment: [String: String]) -> Int32 {
        let log = Log()
        log.settings = file.settings.log
        let loop = EventLoop()
        // Tracks are for nobody else on the machine, and a file that may not grow is a full disk like any other.
        umask(0o077)
        signal(SIGXFSZ, SIG_IGN)
        var status: Int32 = 0
        do throws(NetProblem) {
            let recorder = try Recorder(terms(in: file.settings), loop: loop, log: log)
            recorder.onRival = {
                log.error(
                    "another recorder is running on the root '\(file.settings.mqtt.presence.root)', and there may be only one"
                )
                status = 1
                loop.stop()
            }
            let reloading = SignalWatcher(loop, signal: SIGHUP) {
                do {
                    try recorder.apply(
                        terms(in: ConfigFile(path: path, environment: environment, replacing: file).settings))
                    log.info("reloaded the recorder")
                } catch {
                    log.error("not reloaded, so the recorder's old settings stay: \(error)")
                }
            }
            let stopping = [SIGTERM, SIGINT].map { SignalWatcher(loop, signal: $0, handler: loop.stop) }
            let manager = ServiceManager(environment: environment, loop: loop)
            manager.started()
            withExtendedLifetime((reloading, stopping, manager)) { loop.run() }
            recorder.stop()
            return status
        } catch {
            log.error(error.description)
            return 1
        }
    }

    private static func terms(in configuration: Configuration) throws(NetProblem) -> Recorder.Terms {
        guard let settings = configuration.recorder else {
            throw NetProblem("'tracks' is missing")
        }
        let mqtt = configuration.mqtt
        return Recorder.Terms(
            settings, broker: mqtt.broker, root: mqtt.presence.root, backlog: mqtt.backlog,
            rules: configuration.roomRules)
    }
}
