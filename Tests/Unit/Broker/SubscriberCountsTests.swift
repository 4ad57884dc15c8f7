import Signals
import Testing

@testable import BrokerProtocol

@Test("A gateway that reconnects is counted once, while its old run's count lasts and after")
func subscribersAcrossRuns() throws {
    let decisions = Decisions()
    let counts = SubscriberCounts(decisions: decisions)
    for (count, run, gateway) in [(2, "1", "a"), (5, "2", "b"), (3, "3", "a"), (0, "1", nil)] {
        counts.set(count, at: DoorAddress(.pusher, "orders"), of: try #require(RunID(run)), gateway: gateway)
    }
    var sums: [Int] = []
    decisions.drain { if case .announce(.subscribers(_, let sum)) = $0 { sums.append(sum) } }
    #expect(sums == [2, 7, 8])
}
