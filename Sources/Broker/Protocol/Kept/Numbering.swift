/// Extends one connection's packet ids, which go round every 65,535, into counts that never repeat.
package struct Numbering {
    private static let ids = 65_535
    /// The most by which `confirmed` may trail `count`. Any further behind, the ids could wrap and the next leader
    /// could take a new message for a repeat. The cap risks only the opposite mistake, and only after a gap, since a
    /// broker sends far fewer messages than this without an acknowledgement.
    private static let mostUnconfirmed = 55_000

    /// Of the last message.
    package private(set) var count: Int
    /// The broker has had our acknowledgements up to here.
    package private(set) var confirmed: Int
    private var hasBegun = false
    private var lastJump = 0

    package init(confirmed: Int) {
        self.confirmed = confirmed
        count = confirmed
    }

    /// Some brokers give a message whichever id is free, and then an id does not tell a repeat from a new message.
    package var isConsecutiveSinceConfirmed: Bool { lastJump <= confirmed }

    /// Says how many ids were left out before this one. Before the first, that cannot be known.
    package mutating func take(id: Int) -> Int {
        let skipped = ((id - 1 - count) % Self.ids + Self.ids) % Self.ids
        count += skipped + 1
        confirm(upTo: count - Self.mostUnconfirmed)
        defer { hasBegun = true }
        guard hasBegun, skipped > 0 else { return 0 }
        lastJump = count
        return skipped
    }

    package mutating func confirm(upTo acknowledged: Int) { confirmed = max(confirmed, acknowledged) }
}
