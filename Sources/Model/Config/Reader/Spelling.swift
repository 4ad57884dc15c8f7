import Text

/// Finds what someone meant to type.
package enum Spelling {
    /// A sentence that names the nearest known word, or all of them when none is near.
    package static func advice(for word: String, among known: [String], called plural: String) -> String {
        nearest(to: word, among: known).map { "Did you mean '\($0)'?" }
            ?? "The \(plural) here are \(known.joined(separator: ", "))."
    }

    package static func nearest(to word: String, among known: [String]) -> String? {
        let typed = letters(of: word)
        let scored = known.map { (word: $0, distance: distance(typed, letters(of: $0))) }
        if let best = scored.min(by: { $0.distance < $1.distance }), best.distance <= max(1, typed.count / 3) {
            return best.word
        }
        return known.first {
            typed.count > 2 && (letters(of: $0).starts(with: typed) || typed.starts(with: letters(of: $0)))
        }
    }

    private static func letters(of word: String) -> Bytes {
        Bytes(word.excerpt.lowercased()).filter { $0 != "_" && $0 != "-" }
    }

    /// Insertions, deletions, replacements and swaps of neighbours.
    private static func distance(_ left: Bytes, _ right: Bytes) -> Int {
        var rows = [Array(0...right.count)]
        for i in left.indices {
            var row = [i + 1]
            for j in right.indices {
                var best = min(rows[i][j + 1] + 1, row[j] + 1, rows[i][j] + (left[i] == right[j] ? 0 : 1))
                if i > 0, j > 0, left[i] == right[j - 1], left[i - 1] == right[j] {
                    best = min(best, rows[i - 1][j - 1] + 1)
                }
                row.append(best)
            }
            rows.append(row)
        }
        return rows[left.count][right.count]
    }
}
