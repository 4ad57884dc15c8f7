import Rooms
import Signals
import Testing
import Text

@Test("A gateway that reconnects is counted once, while its old run's tally lasts and after")
func tallyAcrossRuns() {
    var tallies = Tallies()
    let address = DoorAddress(.pusher, "orders")
    _ = tallies.set(2, at: address, holder: ExactText("@1"), gateway: "a")
    _ = tallies.set(5, at: address, holder: ExactText("@2"), gateway: "b")
    #expect(
        tallies.set(3, at: address, holder: ExactText("@3"), gateway: "a") == .tallyChanged(address, from: 7, to: 8))
    #expect(tallies.set(0, at: address, holder: ExactText("@1")) == nil)
}
