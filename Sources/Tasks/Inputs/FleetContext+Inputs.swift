import Signals
import Time

/// What became of an input's messages on this gateway.
package struct InputStatus {
    package let name: String
    /// An entry of `brokers`, or nil for our own.
    package let broker: String?
    package let counts: [(name: String, count: Int)]
    package let lastRefusal: (topic: String, reason: String, time: Timestamp)?
}

extension FleetContext {
    package var inputStatuses: [InputStatus] {
        settings.inputsByName.map { name, rules in
            let tally = inputCounts[name]
            let outcomes: [InputCounts.Outcome] = [.used, .skipped, .refused]
            return InputStatus(
                name: name, broker: rules[0].broker,
                counts: [("heard", tally.heard)] + outcomes.map { ("\($0)", tally[$0]) },
                lastRefusal: tally.lastRefusal)
        }
    }

    /// When a device that stands still last said so, by the loop's clock. Inputs do not publish such a repeat.
    package func lastRepeat(ofPosition key: RoomUser) -> Seconds? {
        inputs.values.compactMap { $0.positions.lastRepeat(of: key) }.max()
    }
}
