import Config
import Glibc
import Net
import Telemetry
import Time

package enum Gateway {
    package static let version = "0.3.0"

    /// Serves until SIGTERM or SIGINT, reloads `path` on SIGHUP, and gives the exit status.
    package static func run(
        _ file: ConfigFile<Configuration>, path: String, environment: [String: String], withBroker: Bool
    ) -> Int32 {
        let configuration = file.settings
        var running = file
        let log = Log()
        log.settings = configuration.log
        // For tests of a long uptime.
        let loop = EventLoop(age: environment["GANGWAY_UPTIME"].flatMap(UInt32.init).map(Seconds.init) ?? 0)
        let descriptors = DescriptorBudget.raiseLimit()
        do throws(NetProblem) {
            let service = try Service(configuration, descriptors: descriptors, loop: loop, log: log)
            let manager = ServiceManager(environment: environment, loop: loop)
            func stop(drain: Seconds) {
                manager.stopping(within: drain + Shutdown.patience, orAtWorst: Shutdown.longestBesideDrain)
                service.shutDown(drain: drain, then: loop.stop)
            }
            let recorder = PrivateRecorder(configuration: path, loop: loop, log: log)
            let signals = [
                SignalWatcher(loop, signal: SIGTERM) { stop(drain: service.configuration.drain) },
                SignalWatcher(loop, signal: SIGINT) { stop(drain: 0) },
                SignalWatcher(loop, signal: SIGHUP) {
                    reload(service, &running, from: path, environment: environment, log: log)
                    recorder.follow(isWanted: withBroker && service.configuration.needsRecorder)
                },
            ]
            let url = configuration.mqtt.broker.nodes[0]
            let broker = withBroker ? try startBrokerIfNeeded(at: url, environment: environment, log: log) : nil
            defer { broker?.stop() }
            recorder.follow(isWanted: withBroker && configuration.needsRecorder)
            defer { recorder.follow(isWanted: false) }
            service.start()
            manager.started()
            withExtendedLifetime(signals) { loop.run() }
            log.info("stopped")
            return 0
        } catch {
            log.error(error.description)
            return 1
        }
    }

    private static func reload(
        _ service: Service, _ running: inout ConfigFile<Configuration>, from path: String,
        environment: [String: String], log: Log
    ) {
        do {
            let file = try ConfigFile(path: path, environment: environment, replacing: running)
            try service.apply(file.settings)
            running = file
            if !file.waitingForRestart.isEmpty {
                log.warning("needs a restart, and stays as it was: " + file.waitingForRestart.joined(separator: ", "))
            }
            service.lastReloadFailed = false
            log.info("reloaded \(path)")
        } catch {
            service.lastReloadFailed = true
            for problem in "\(error)".fields(separatedBy: "\n") {
                log.error("not reloaded, so the old settings stay: \(problem)")
            }
        }
    }

    private static func startBrokerIfNeeded(
        at url: Endpoint, environment: [String: String], log: Log
    ) throws(NetProblem) -> PrivateBroker? {
        guard let address = url.address, address.isLoopback, !url.isSecure else {
            log.warning("--with-broker starts nothing, since \(url) is not plain MQTT on loopback")
            return nil
        }
        guard !address.acceptsConnections else {
            log.info("using the broker that already answers at \(url)")
            return nil
        }
        let folder = try StateFolder(forPort: address.port, environment: environment)
        let broker = try PrivateBroker(at: address, savingIn: folder)
        log.info("started a private Mosquitto at \(url) (process \(broker.process.id)), which saves in \(folder.path)")
        return broker
    }
}
