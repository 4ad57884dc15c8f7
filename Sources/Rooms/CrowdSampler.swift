import Signals
import Text

/// Thins one room's likes and reactions to at most `rate` a second.
///
/// Below the rate everything passes. Above it, what passes is an even sample, except that an emoji that has not been
/// shown lately goes first: one 🦄 among ten thousand hearts is what a crowd wants to see. Samples come in a few
/// batches a second, since a write to each socket costs far more than the frames in it.
package struct CrowdSampler<Item> {
    package static var interval: Seconds { 0.25 }

    private static var rareAfter: Seconds { 2 }
    private static var emojiLimit: Int { 256 }

    private let rate: Int
    private var passedAt = ArraySlice<Seconds>()
    private var passedSinceTick = 0
    private var waiting: Reservoir<(item: Item, emoji: ExactText)>
    private var rare: [(item: Item, emoji: ExactText)] = []
    /// When each emoji last passed, or was put among the rare.
    private var shownAt: [ExactText: Seconds] = [:]

    package init(rate: Int) { (self.rate, waiting) = (rate, Reservoir(size: rate)) }

    /// Nothing waits and nothing has passed for a second, so it can be thrown away.
    package var isAtRest: Bool { passedAt.isEmpty && waiting.seen == 0 && rare.isEmpty }

    private var batchSize: Int { (rate + 3) / 4 }

    /// True if it may pass now. Otherwise it may come out of a later `tick`.
    package mutating func admits(_ item: Item, emoji: String, at now: Seconds) -> Bool {
        let emoji = ExactText(emoji)
        if waiting.seen == 0, rare.isEmpty, passedSinceTick < batchSize, allowance(at: now) > 0 {
            passedSinceTick += 1
            pass(emoji, at: now)
            return true
        }
        if shownAt[emoji] == nil, shownAt.count < Self.emojiLimit, rare.count < rate * 4 {
            shownAt[emoji] = now
            rare.append((item, emoji))
        } else {
            waiting.add((item, emoji))
        }
        return false
    }

    /// Call it every `interval`.
    package mutating func tick(at now: Seconds) -> [Item] {
        let room = min(batchSize, allowance(at: now))
        let isOverrun = waiting.seen > rate
        // In a storm the rare get half of a batch, so that a flood of odd emoji cannot push out the likes.
        let fromRare = min(rare.count, max(room - waiting.items.count, (room + 1) / 2))
        var common = Reservoir<(item: Item, emoji: ExactText)>(size: room - fromRare)
        var later = Reservoir<(item: Item, emoji: ExactText)>(size: rate)
        for entry in waiting.items {
            if isOverrun || common.seen < room - fromRare { common.add(entry) } else { later.add(entry) }
        }
        let batch = rare.prefix(fromRare) + common.items
        rare.removeFirst(fromRare)
        (waiting, passedSinceTick) = (later, batch.count)
        shownAt = shownAt.filter { now - $1 < Self.rareAfter }
        for entry in batch { pass(entry.emoji, at: now) }
        return batch.map(\.item)
    }

    private mutating func allowance(at now: Seconds) -> Int {
        passedAt = passedAt.drop { now - $0 >= 1 }
        return rate - passedAt.count
    }

    private mutating func pass(_ emoji: ExactText, at now: Seconds) {
        passedAt.append(now)
        if shownAt[emoji] != nil || shownAt.count < Self.emojiLimit { shownAt[emoji] = now }
    }
}
