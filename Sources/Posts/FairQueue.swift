import Containers
import Text

/// Posts in the order of their numbers, from which the oldest of the busiest sender can be taken as quickly as the first.
struct FairQueue {
    private struct Line {
        var numbers = Queue<Int>()
        var weight = 0
    }

    private(set) var weight = 0
    private var posts = ShardedDictionary<Int, Post>()
    /// It may still have the numbers of posts that were taken out of turn, though never as its first.
    private var order = Queue<Int>()
    private var lines = ShardedDictionary<ExactText, Line>()
    private var sendersByWeight = Groups<Int, ExactText>()
    private var heaviest = 0

    init(_ posts: some Sequence<Post> = [Post]()) {
        for post in posts.sorted(by: { $0.number < $1.number }) { append(post) }
    }

    var count: Int { posts.count }
    var first: Post? { order.first.flatMap { posts[$0] } }
    var all: [Post] { posts.values }

    func lastNumber(of sender: ExactText) -> Int? { lines[sender]?.numbers.last }

    mutating func append(_ post: Post) {
        posts[post.number] = post
        order.append(post.number)
        lines[post.sender, default: Line()].numbers.append(post.number)
        changeWeight(of: post.sender, by: post.weight)
    }

    mutating func popFirst() -> Post? {
        guard let sender = first?.sender else { return nil }
        return popOldest(of: sender)
    }

    /// Where the first in the queue is from one of the busiest, that is the one.
    mutating func popFromBusiest() -> Post? {
        guard let first else { return nil }
        if lines[first.sender]?.weight == heaviest { return popFirst() }
        guard let sender = sendersByWeight[heaviest].first else { return nil }
        return popOldest(of: sender)
    }

    mutating func popOldest(of sender: ExactText) -> Post? {
        guard lines[sender] != nil, let number = lines[sender, default: Line()].numbers.popFirst() else { return nil }
        guard let post = posts.removeValue(forKey: number) else { return nil }
        changeWeight(of: sender, by: -post.weight)
        tidyOrder()
        return post
    }

    private mutating func changeWeight(of sender: ExactText, by change: Int) {
        let before = lines[sender]?.weight ?? 0
        let after = before + change
        weight += change
        sendersByWeight.remove(sender, from: before)
        if after > 0 {
            lines[sender, default: Line()].weight = after
            sendersByWeight.insert(sender, under: after)
        } else {
            lines[sender] = nil
        }
        heaviest = max(heaviest, after)
        while heaviest > 0, sendersByWeight[heaviest].isEmpty { heaviest -= 1 }
    }

    private mutating func tidyOrder() {
        while let number = order.first, posts[number] == nil { _ = order.popFirst() }
        guard order.count > 2 * posts.count + 64 else { return }
        var kept = Queue<Int>()
        for number in order where posts[number] != nil { kept.append(number) }
        order = kept
    }
}
