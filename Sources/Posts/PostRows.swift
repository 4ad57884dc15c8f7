import Containers
import Rooms

/// Keeps one queue's posts in rows of the table.
///
/// What is gathered in a turn shares a row, and the rows of a long queue are merged, because a broker replays only so
/// many retained messages. A row never gains a post, so a leader that is slow to go cannot delete one that it has not seen.
final class PostRows {
    private static let rowSize = 16 << 10
    private static let rowsBetweenMerges = 256

    private let queue: String
    private let table: RetainedTable<PostRecord>
    /// The most that a gateway reads of a message.
    private let payloadLimit: Int
    private var rows: [String: [Post]] = [:]
    private var rowOfPost = ShardedDictionary<Int, String>()
    private var gathered: [Post] = []
    /// These have lost some of their posts. Writing them for each would cost many times what the posts did.
    private var outdated: Set<String> = []
    private var nextMerge = rowsBetweenMerges

    init(of queue: String, in table: RetainedTable<PostRecord>, payloadLimit: Int) {
        self.queue = queue
        self.table = table
        self.payloadLimit = payloadLimit
    }

    func holds(_ post: Post) -> Bool { rowOfPost[post.number] != nil }

    func fits(_ post: Post) -> Bool { PostRecord.size(of: post) <= payloadLimit }

    func topic(of post: Post) -> String {
        PostRecord.topic(of: key(rowOfPost[post.number] ?? Self.name(post.number, post)))
    }

    // MARK: Writing

    func gather(_ post: Post) { gathered.append(post) }

    func writeGathered() {
        for posts in packed(gathered.map { [$0] }) {
            let row = Array(posts.joined())
            write(row, as: Self.name(row[0].number, row[0]))
        }
        gathered = []
    }

    func strike(_ post: Post) {
        guard let name = rowOfPost.removeValue(forKey: post.number) else {
            gathered.removeAll { $0.number == post.number }
            return
        }
        remove(post, from: name)
    }

    func writeStrikes() {
        for name in outdated { table.set(rows[name], for: key(name), pace: .always) }
        outdated = []
    }

    /// `nextNumber` gives one that is higher than any so far.
    func mergeIfMany(nextNumber: () -> Int) {
        nextMerge = min(nextMerge, rows.count + Self.rowsBetweenMerges)
        guard rows.count >= nextMerge else { return }
        for group in packed(rows.values.sorted { $0[0].number < $1[0].number }) where group.count > 1 {
            let names = group.compactMap { rowOfPost[$0[0].number] }
            // A crash between these writes leaves a post in two rows, and never in none.
            write(Array(group.joined()), as: Self.name(nextNumber(), group[0][0]))
            names.forEach(delete)
        }
        nextMerge = rows.count + Self.rowsBetweenMerges
    }

    // MARK: Reading

    /// Takes in a row that an earlier leader wrote, and gives the posts that we did not hold.
    func adopt(_ name: String) -> [Post] {
        var fresh: [Post] = []
        for post in table[key(name)] ?? [] {
            let other = rowOfPost[post.number]
            // A merge was under way, after which only the later of the two rows is left.
            if let other, other >= name {
                if other != name { outdated.insert(name) }
                continue
            }
            rowOfPost[post.number] = name
            rows[name, default: []].append(post)
            if let other { remove(post, from: other) } else { fresh.append(post) }
        }
        return fresh
    }

    func writeAgain(_ name: String) { if rows[name] != nil { outdated.insert(name) } }

    /// For a row that somebody else has deleted. False if we held nothing in it.
    func forget(_ name: String) -> Bool {
        outdated.remove(name)
        guard let posts = rows.removeValue(forKey: name) else { return false }
        for post in posts { rowOfPost[post.number] = nil }
        return true
    }

    // MARK: Rows

    private static func name(_ number: Int, _ post: Post) -> String { "\(number)-\(post.id)" }

    private func key(_ name: String) -> PostRecord.Key { PostRecord.Key(queue: queue, row: name) }

    private func write(_ posts: [Post], as name: String) {
        rows[name] = posts
        outdated.remove(name)
        for post in posts { rowOfPost[post.number] = name }
        table.set(posts, for: key(name), pace: .always)
    }

    private func remove(_ post: Post, from name: String) {
        rows[name]?.removeAll { $0.number == post.number }
        if rows[name]?.isEmpty == false { outdated.insert(name) } else { delete(name) }
    }

    private func delete(_ name: String) {
        rows[name] = nil
        outdated.remove(name)
        table.set(nil, for: key(name), pace: .always)
    }

    /// Groups neighbours that fit in a row together.
    private func packed(_ parts: [[Post]]) -> [[[Post]]] {
        var groups: [[[Post]]] = []
        var room = 0
        for part in parts {
            let size = part.reduce(0) { $0 + PostRecord.size(of: $1) }
            if size > room {
                groups.append([])
                room = min(Self.rowSize, payloadLimit)
            }
            groups[groups.count - 1].append(part)
            room -= size
        }
        return groups
    }
}
