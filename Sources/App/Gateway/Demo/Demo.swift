import BrokerConnections
import Glibc
import Mosquitto
import Net
import Signals
import Time

/// Fills a room with simulated devices, each on an MQTT connection of its own with a will.
package enum Demo {
    /// Runs until SIGINT or SIGTERM, or for `duration`, and then clears what its devices retained.
    /// `tracks` is how long the room keeps its tracks, which is as far back as the devices' past may go.
    package static func run(
        settings: BridgeSettings, room: RoomName, tracks: Seconds, devices count: Int, duration: Seconds?
    )
        throws(NetProblem)
    {
        _ = DescriptorBudget.raiseLimit()
        let loop = EventLoop()
        let broker = try Broker(settings.broker, loop: loop)
        var problem: NetProblem?
        var remaining = count
        let devices = (0..<count).map { number in
            DemoDevice(
                number: number, of: count, topics: "\(settings.presence.root)/\(room)", tracks: tracks, broker: broker
            ) {
                failure in
                problem =
                    problem ?? failure.map { NetProblem("cannot use the broker at \(broker.url): \($0)") }
                remaining -= 1
                if remaining == 0 || failure != nil { loop.stop() }
            }
        }
        let deadline = Timer(loop, handler: loop.stop)
        let finish = {
            deadline.start(after: 3)
            for device in devices { device.retire() }
        }
        let clock = Timer(loop, handler: finish)
        if let duration { clock.start(after: duration) }
        let signals = [SIGINT, SIGTERM].map { SignalWatcher(loop, signal: $0, handler: finish) }
        withExtendedLifetime((signals, clock)) { loop.run() }
        if let problem { throw problem }
    }
}
