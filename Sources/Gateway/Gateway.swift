import Config
import Glibc
import Net
import Telemetry

package enum Gateway {
    package static let version = "0.1.0"

    /// Serves until SIGTERM or SIGINT, and gives the exit status.
    package static func run(configuration: Configuration, path: String, withBroker: Bool) -> Int32 {
        let log = Log()
        log.settings = configuration.log
        let loop = EventLoop()
        let descriptors = DescriptorBudget.raiseLimit()
        do throws(NetProblem) {
            let service = try Service(configuration, descriptors: descriptors, loop: loop, log: log)
            let signals = [SIGTERM, SIGINT].map {
                SignalWatcher(loop, signal: $0) { service.shutDown(then: loop.stop) }
            }
            let broker = withBroker ? try startBrokerIfNeeded(at: configuration.mqtt.broker.url, log: log) : nil
            defer { broker?.stop() }
            service.start()
            withExtendedLifetime(signals) { loop.run() }
            log.info("stopped")
            return 0
        } catch {
            log.error(error.description)
            return 1
        }
    }

    private static func startBrokerIfNeeded(at url: Endpoint, log: Log) throws(NetProblem) -> PrivateBroker? {
        guard let address = url.address, address.isLoopback, !url.isSecure else {
            log.warning("--with-broker starts nothing, since \(url) is not plain MQTT on loopback")
            return nil
        }
        guard !address.acceptsConnections else {
            log.info("using the broker that already answers at \(url)")
            return nil
        }
        let broker = try PrivateBroker(at: address)
        log.info("started a private Mosquitto at \(url) (process \(broker.process))")
        return broker
    }
}
