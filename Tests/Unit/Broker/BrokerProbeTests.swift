import MQTT
import Testing

@testable import BrokerConnections

@Suite struct BrokerProbeTests {
    @Test(
        "It relies on what a broker does, and on no more, and leaves nothing behind",
        arguments: [
            (Habits.mosquitto, true, true, true), (.ejabberd, false, true, true), (.hiveMQ, false, false, false),
            (.emqx, false, false, true), (.flashMQ, false, false, true),
        ])
    func guarantees(habits: Habits, numbers: Bool, isInOrder: Bool, copies: Bool) {
        let probe = ModelProbe(habits)
        let expected = BrokerGuarantees(numbersPackets: numbers, replaysInOrder: isInOrder, copiesForEachFilter: copies)
        #expect(probe.run() == .serves(expected))
        #expect(probe.broker.store.isEmpty)
    }

    @Test("A broker that replays nothing to a wildcard cannot serve")
    func noReplay() {
        guard case .cannotServe(let reason) = ModelProbe(.rabbitMQ).run() else {
            Issue.record("it was taken to serve")
            return
        }
        #expect(reason.contains("wildcard"))
    }
}
