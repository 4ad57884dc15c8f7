import Signals
import Text

/// How many sockets each gateway has at each of the doors' addresses.
package struct Tallies {
    private var counts: [DoorAddress: [ExactText: Int]] = [:]

    package init() {}

    package subscript(address: DoorAddress) -> Int { counts[address]?.values.reduce(0, +) ?? 0 }

    package func all(of door: Door) -> [DoorAddress: Int] {
        counts.filter { $0.key.door == door }.mapValues { $0.values.reduce(0, +) }
    }

    /// The event for the doors, if the sum has changed.
    package mutating func set(_ count: Int, at address: DoorAddress, holder: ExactText) -> HubEvent? {
        let before = self[address]
        counts[address, default: [:]][holder] = count > 0 ? count : nil
        if counts[address]?.isEmpty == true { counts[address] = nil }
        return self[address] == before ? nil : .tallyChanged(address, from: before, to: self[address])
    }
}
