import Containers
import Text
import Time

/// Thins one room's likes and reactions to at most `rate` a second.
///
/// Below the rate everything passes, in order. Above it, what passes is an even sample, except that an emoji that has
/// not been shown lately has a place kept for it: one 🦄 among ten thousand hearts is what a crowd wants to see. Samples
/// come in a few batches a second, since a write to each socket costs far more than the frames in it.
package final class CrowdSampler<Item> {
    private struct Entry {
        let number: Int
        let item: Item
        let emoji: ExactText
    }

    package static var interval: Seconds { 0.25 }

    private static var rareAfter: Seconds { 10 }
    private static var emojiLimit: Int { 256 }

    package let rate: Int
    private var passedAt = ArraySlice<Seconds>()
    private var passedSinceTick = 0
    private var lastNumber = 0
    private var common: Reservoir<Entry>
    private var rare: [Entry] = []
    /// When a storm's batch has an odd size, rare and common emoji take turns at the extra place. At a low rate that is
    /// the only place.
    private var isRaresTurn = false
    /// When each emoji last passed, or was put among the rare.
    private var shownAt: [ExactText: Seconds] = [:]

    package init(rate: Int) {
        self.rate = rate
        common = Reservoir(size: rate)
    }

    /// Nothing waits and nothing has passed for a second, so it can be thrown away.
    package var isAtRest: Bool { passedAt.isEmpty && !hasWaiting }

    package var waiting: [Item] { inOrder(rare + common.items).map(\.item) }

    private var hasWaiting: Bool { common.seen > 0 || !rare.isEmpty }
    private var batchSize: Int { (rate + 3) / 4 }

    /// True if it may pass now. Otherwise it may come out of a later `tick`.
    package func admits(_ item: Item, emoji: String, at now: Seconds) -> Bool {
        lastNumber += 1
        let entry = Entry(number: lastNumber, item: item, emoji: ExactText(emoji))
        if !hasWaiting, passedSinceTick < batchSize, allowance(at: now) > 0 {
            passedSinceTick += 1
            pass(entry.emoji, at: now)
            return true
        }
        if shownAt[entry.emoji] == nil, shownAt.count < Self.emojiLimit, rare.count < (rate + 1) / 2 {
            shownAt[entry.emoji] = now
            rare.append(entry)
        } else {
            common.add(entry)
        }
        return false
    }

    /// Call it every `interval`.
    package func tick(at now: Seconds) -> [Item] {
        let size = min(batchSize, allowance(at: now))
        let batch = common.seen > 2 * rate ? takeSample(size) : takeOldest(size)
        passedSinceTick = batch.count
        shownAt = shownAt.filter { now - $1 < Self.rareAfter }
        for entry in batch { pass(entry.emoji, at: now) }
        return batch.map(\.item)
    }

    /// Near the rate the rest keep their places, and newcomers push out only as many as do not fit.
    private func takeOldest(_ size: Int) -> [Entry] {
        let batch = Array(inOrder(rare + common.items).prefix(size))
        let taken = batch.last?.number ?? 0
        let rest = common.items
        rare.removeAll { $0.number <= taken }
        common = Reservoir(size: rate)
        for entry in rest where entry.number > taken { common.add(entry) }
        return batch
    }

    /// In a storm the rare get at most half, so that a flood of odd emoji cannot push out the likes.
    private func takeSample(_ size: Int) -> [Entry] {
        if size > 0 { isRaresTurn.toggle() }
        let fromRare = rare.prefix((size + (isRaresTurn ? 1 : 0)) / 2)
        var sample = Reservoir<Entry>(size: size - fromRare.count)
        for entry in common.items { sample.add(entry) }
        rare.removeFirst(fromRare.count)
        common = Reservoir(size: rate)
        return inOrder(fromRare + sample.items)
    }

    private func inOrder(_ entries: [Entry]) -> [Entry] { entries.sorted { $0.number < $1.number } }

    private func allowance(at now: Seconds) -> Int {
        passedAt = passedAt.drop { now - $0 >= 1 }
        return rate - passedAt.count
    }

    private func pass(_ emoji: ExactText, at now: Seconds) {
        passedAt.append(now)
        if shownAt[emoji] != nil || shownAt.count < Self.emojiLimit { shownAt[emoji] = now }
    }
}
