import JSON
import Text
import Time

/// So many likes, and so many of each reaction.
package struct Tally: Equatable, Sendable {
    /// A count stops here, so that what is written can be read again, by JavaScript too.
    package static let largestCount = 1 << 50 - 1

    package var likes = 0
    private var reactions: [ExactText: Int] = [:]
    /// Further emoji are counted together, so that a message stays small.
    private let emojiLimit: Int

    package init(emojiLimit: Int = 100) { self.emojiLimit = emojiLimit }

    package var isEmpty: Bool { likes == 0 && reactions.isEmpty }
    package var sum: Int { reactions.values.reduce(likes, +) }

    package var fields: JSONObject {
        let byEmoji = JSONObject(fields: reactions.sorted { $0.key < $1.key }.map { .init($0.text, $1.json) })
        return ["likes": likes, "reactions": byEmoji]
    }

    /// A reaction counts as it is listed.
    package mutating func count(_ signal: Signal, listed: EmojiList?) {
        switch signal.body {
        case .like: likes = Self.sum(likes, 1)
        case .reaction(let emoji): add(1, of: listed?.entry(for: emoji) ?? emoji)
        case .presence, .location: break
        }
    }

    package mutating func add(_ other: Tally) {
        likes = Self.sum(likes, other.likes)
        for (emoji, count) in other.reactions { add(count, of: emoji.text) }
    }

    package mutating func add(_ count: Int, of emoji: String) {
        let fits = reactions.count < emojiLimit || reactions[ExactText(emoji)] != nil
        let key = ExactText(fits ? emoji : "other")
        reactions[key] = Self.sum(reactions[key] ?? 0, count)
    }

    private static func sum(_ first: Int, _ second: Int) -> Int { min(first + second, largestCount) }
}

/// What is retained on `<root>/<room>/totals`.
package struct Totals: Equatable, Sendable {
    package var tally = Tally()
    /// Nil for those that a person has retained, until a leader writes them.
    package var since: Timestamp?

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
