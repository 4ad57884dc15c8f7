import JSON
import Text
import Time

/// So many likes, and so many of each reaction.
///
/// It names only the reactions that are sent most, so that its message stays small and nobody can use up its names by
/// coming first. The rest are counted together.
package struct Tally: Equatable, Sendable {
    private struct Count: Equatable {
        var value = 0
        /// Of two that are equal, the one that was sent later is named.
        var turn = 0

        static func == (left: Self, right: Self) -> Bool { left.value == right.value }
    }

    /// A count stops here, so that what is written can be read again, by JavaScript too.
    package static let largestCount = 1 << 50 - 1
    private static let otherKey = "other"

    package var likes = 0
    /// There are more than are named, so that a newcomer can catch up.
    private var reactions: [ExactText: Count] = [:]
    private var others = 0
    private var lastTurn = 0
    private let emojiLimit: Int

    package init(emojiLimit: Int = 100) { self.emojiLimit = emojiLimit }

    package static func == (left: Self, right: Self) -> Bool {
        left.likes == right.likes && left.others == right.others && left.reactions == right.reactions
    }

    package var isEmpty: Bool { likes == 0 && others == 0 && reactions.isEmpty }
    package var sum: Int { reactions.values.reduce(likes + others) { $0 + $1.value } }

    package var fields: JSONObject {
        var named = self
        named.keepMostSent(emojiLimit)
        var counts = named.reactions.mapValues(\.value)
        if named.others > 0 { counts[ExactText(Self.otherKey)] = named.others }
        let byEmoji = JSONObject(fields: counts.sorted { $0.key < $1.key }.map { .init($0.text, $1.json) })
        return ["likes": likes, "reactions": byEmoji]
    }

    /// A reaction counts as it is listed. Totals are shown to everyone for good, so a guest's own words are not named.
    package mutating func count(_ signal: Signal, listed: EmojiList?) {
        switch signal.body {
        case .like: likes = Self.sum(likes, 1)
        case .reaction(let emoji):
            let ownName = signal.isGuest && !emoji.isOneEmoji ? Self.otherKey : emoji
            add(1, of: listed?.entry(for: emoji) ?? ownName)
        case .presence, .location: break
        }
    }

    package mutating func add(_ other: Tally) {
        likes = Self.sum(likes, other.likes)
        others = Self.sum(others, other.others)
        for (emoji, count) in other.reactions.sorted(by: { $0.value.turn < $1.value.turn }) {
            add(count.value, of: emoji.text)
        }
    }

    package mutating func add(_ count: Int, of emoji: String) {
        guard emoji != Self.otherKey else {
            others = Self.sum(others, count)
            return
        }
        lastTurn += 1
        let key = ExactText(emoji)
        reactions[key] = Count(value: Self.sum(reactions[key]?.value ?? 0, count), turn: lastTurn)
        if reactions.count > 4 * emojiLimit { keepMostSent(2 * emojiLimit) }
    }

    private mutating func keepMostSent(_ most: Int) {
        guard reactions.count > most else { return }
        let ranked = reactions.sorted { ($0.value.value, $0.value.turn) > ($1.value.value, $1.value.turn) }
        for (emoji, count) in ranked.dropFirst(most) {
            reactions[emoji] = nil
            others = Self.sum(others, count.value)
        }
    }

    private static func sum(_ first: Int, _ second: Int) -> Int { min(first + second, largestCount) }
}

extension String {
    /// Digits count as emoji in Unicode, since they can be put on a key cap.
    fileprivate var isOneEmoji: Bool {
        guard count == 1, unicodeScalars.first?.properties.isEmoji == true else { return false }
        return unicodeScalars.allSatisfy { scalar in
            switch scalar.value {
            // The joiner, the variation selectors, and the tags that spell a region's flag.
            case 0x200D, 0xFE0E, 0xFE0F, 0xE0020...0xE007F: true
            default: scalar.properties.isEmoji && !scalar.isASCII
            }
        }
    }
}

/// What is retained on `<root>/<room>/totals`.
package struct Totals: Equatable, Sendable {
    package var tally = Tally()
    /// Nil for those that a person has retained, until a leader writes them.
    package var since: Timestamp?
    /// The last message that is in them, so that it is not counted again.
    package var counted: MessageNumber?

    package init(since: Timestamp? = nil) { self.since = since }

    package var fields: JSONObject {
        var fields = tally.fields
        fields["since"] = since?.json
        return fields
    }

    /// Totals only grow, until they are started again.
    package func isAhead(of other: Totals) -> Bool {
        (since?.milliseconds ?? 0, tally.sum) > (other.since?.milliseconds ?? 0, other.tally.sum)
    }
}
