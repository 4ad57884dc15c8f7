import JSON
import Text

/// How often the tables have changed under each recent leader. It is retained beside them, and written after them.
///
/// Its counts only grow. So a broker that has a lower one than a gateway remembers has lost its state, or has gone back
/// to an old save. Nothing else can tell that from a record that somebody deleted while the gateway was away.
struct WriteHistory: Equatable {
    /// How far a gateway had followed the history. It goes with what that gateway restores.
    struct Mark {
        static let property = "restored"

        let term: Int
        let count: Int

        var text: String { "\(term).\(count)" }
    }

    private static let mostTerms = 16

    /// By the time at which each leader took the lead, in milliseconds.
    private var counts: [Int: Int] = [:]

    init() {}

    /// What cannot be read counts as no history.
    init(_ payload: Bytes) {
        for field in (try? JSONValue(parsing: payload))?.object?.fields.prefix(Self.mostTerms) ?? [] {
            if let term = Int(field.key) { counts[term] = field.value.number?.integer }
        }
    }

    var isEmpty: Bool { counts.isEmpty }
    var latestTerm: Int? { counts.keys.max() }

    var mark: Mark { Mark(term: latestTerm ?? 0, count: counts[latestTerm ?? 0] ?? 0) }

    /// Whether this history includes the mark and has changes after it.
    func isPast(_ mark: Mark) -> Bool {
        guard let count = counts[mark.term] else { return false }
        return count > mark.count || count == mark.count && latestTerm != mark.term
    }

    var payload: Bytes {
        JSONObject(fields: counts.sorted { $0.key < $1.key }.map { .init(String($0), $1.json) }).encoded()
    }

    /// Whether it has all that another has, as far back as it goes.
    func includes(_ other: WriteHistory) -> Bool {
        let earliest = counts.count < Self.mostTerms ? .min : counts.keys.min() ?? .min
        return other.counts.allSatisfy { term, count in term < earliest || counts[term] ?? 0 >= count }
    }

    mutating func countChange(inTerm term: Int) {
        counts[term, default: 0] &+= 1
        dropOldTerms()
    }

    mutating func merge(_ other: WriteHistory) {
        counts.merge(other.counts, uniquingKeysWith: max)
        dropOldTerms()
    }

    private mutating func dropOldTerms() {
        for term in counts.keys.sorted().dropLast(Self.mostTerms) { counts[term] = nil }
    }
}

extension WriteHistory.Mark {
    /// Nil unless the message restores a record.
    init?(of message: TableMessage) {
        guard let (first, second) = message.content[property: Self.property]?.cut(at: "."), let term = Int(first),
            let count = Int(second)
        else { return nil }
        self.init(term: term, count: count)
    }
}
