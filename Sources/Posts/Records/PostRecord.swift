import Rooms
import Signals
import Text
import Time

/// Some posts that wait for one receiver, until it has taken them.
///
/// Each is written as a line of `<number> <time> <id> <bytes of sender> <bytes of body>`, then the sender and the body,
/// and a line end. JSON would have every gateway parse and unescape bodies that it only needs to hold.
enum PostRecord: RecordKind {
    struct Key: Hashable {
        let queue: String
        /// A number, which is higher for a later row, and the id of the post that it began with.
        let row: String
    }

    static let filter = Tables.privateFolder + "posts/+/+"
    private static let longestLine = 128
    private static let lineEnd = UInt8(ascii: "\n")

    static func parts(of key: Key) -> [String] { [key.queue, key.row] }
    static func key(from parts: [String]) -> Key { Key(queue: parts[0], row: parts[1]) }

    /// The most that it adds to a payload.
    static func size(of post: Post) -> Int { longestLine + post.sender.text.utf8.count + post.body.count }

    static func payload(of posts: [Post], at key: Key) -> Bytes {
        var payload = Bytes()
        for post in posts {
            let sender = post.sender.text
            payload.append(
                "\(post.number) \(post.madeAt.milliseconds) \(post.id) \(sender.utf8.count) \(post.body.count)\n")
            payload.append(sender)
            payload += post.body
            payload.append(lineEnd)
        }
        return payload
    }

    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> [Post]? {
        var rest = payload[...]
        var posts: [Post] = []
        while !rest.isEmpty {
            guard let post = takePost(from: &rest) else { throw Refusal("only gateways write the posts that wait") }
            posts.append(post)
        }
        return posts.isEmpty ? nil : posts
    }

    /// Each queue has a limit of its own.
    static func limit(for key: Key, under rules: RoomRules) -> TableLimit? { nil }

    private static func takePost(from rest: inout ArraySlice<UInt8>) -> Post? {
        guard let end = rest.prefix(longestLine).firstIndex(of: lineEnd) else { return nil }
        let fields = String(decoding: rest[..<end], as: UTF8.self).fields(separatedBy: " ")
        // The id becomes a header of a request.
        guard fields.count == 5, fields[2].utf8.allSatisfy({ $0.hexValue != nil }) else { return nil }
        guard let number = count(fields[0]), let time = count(fields[1]) else { return nil }
        guard let senderSize = count(fields[3]), let bodySize = count(fields[4]) else { return nil }
        let content = rest[(end + 1)...]
        guard senderSize + bodySize < content.count else { return nil }
        rest = content.dropFirst(senderSize + bodySize + 1)
        return Post(
            number: number, madeAt: Timestamp(milliseconds: time), id: fields[2],
            sender: ExactText(String(decoding: content.prefix(senderSize), as: UTF8.self)),
            body: Bytes(content.dropFirst(senderSize).prefix(bodySize)))
    }

    /// Small enough to be added to.
    private static func count(_ text: String) -> Int? {
        guard let number = Int(text), (0..<1 << 60).contains(number) else { return nil }
        return number
    }
}
