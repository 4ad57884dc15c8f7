import Signals

/// How many sockets each gateway has at each of the doors' addresses. A change in a sum is announced.
final class SubscriberCounts {
    private struct Share {
        let gateway: String
        let count: Int
    }

    private let decisions: Decisions
    /// This gateway's own share is under nil, and counts at once.
    private var shares: [DoorAddress: [RunID?: Share]] = [:]

    init(decisions: Decisions) { self.decisions = decisions }

    func elsewhere(at address: DoorAddress) -> Int { Self.sum(shares[address]?.filter { $0.key != nil } ?? [:]) }

    func setOwn(_ count: Int, at address: DoorAddress) { set(Share(gateway: "", count: count), at: address, of: nil) }

    /// `gateway` names one across its runs.
    func set(_ count: Int, at address: DoorAddress, of run: RunID, gateway: String?) {
        set(Share(gateway: gateway ?? run.description, count: count), at: address, of: run)
    }

    private func set(_ share: Share, at address: DoorAddress, of run: RunID?) {
        var table = shares[address] ?? [:]
        let before = Self.sum(table)
        table[run] = share.count > 0 ? share : nil
        shares[address] = table.isEmpty ? nil : table
        let after = Self.sum(table)
        if after != before { decisions.announce(.subscribers(address, count: after)) }
    }

    /// For a moment after it reconnects, a gateway has a share under two runs. Only the newer counts.
    private static func sum(_ shares: [RunID?: Share]) -> Int {
        func isReplaced(_ run: RunID, of gateway: String) -> Bool {
            shares.contains { other, share in share.gateway == gateway && other.map { run < $0 } == true }
        }
        return shares.reduce(0) { sum, entry in
            entry.key.map { isReplaced($0, of: entry.value.gateway) } == true ? sum : sum + entry.value.count
        }
    }
}
