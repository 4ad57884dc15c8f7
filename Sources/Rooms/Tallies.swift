import Signals
import Text

/// How many sockets each gateway has at each of the doors' addresses.
package struct Tallies {
    private struct Share {
        let gateway: String
        let count: Int
    }

    private var shares: [DoorAddress: [ExactText: Share]] = [:]

    package init() {}

    package subscript(address: DoorAddress) -> Int { shares[address].map(Self.sum) ?? 0 }

    package func all(of door: Door) -> [DoorAddress: Int] { shares.filter { $0.key.door == door }.mapValues(Self.sum) }

    /// The event for the doors, if the sum has changed. One gateway's holders must sort by age.
    package mutating func set(_ count: Int, at address: DoorAddress, holder: ExactText, gateway: String? = nil)
        -> HubEvent?
    {
        let before = self[address]
        shares[address, default: [:]][holder] = count > 0 ? Share(gateway: gateway ?? holder.text, count: count) : nil
        if shares[address]?.isEmpty == true { shares[address] = nil }
        let after = self[address]
        return after == before ? nil : .tallyChanged(address, from: before, to: after)
    }

    /// For a moment after it reconnects, a gateway has a share under two runs. Only the newer counts.
    private static func sum(_ shares: [ExactText: Share]) -> Int {
        shares.reduce(0) { sum, entry in
            let isReplaced = shares.contains {
                $0.value.gateway == entry.value.gateway && $0.key != entry.key && entry.key < $0.key
            }
            return isReplaced ? sum : sum + entry.value.count
        }
    }
}
