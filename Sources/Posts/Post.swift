import Crypto
import Text
import Time

/// One encoded event that waits for one receiver.
struct Post: Equatable {
    private static let bytesInWeight = 4096

    /// Its place in its queue.
    let number: Int
    let madeAt: Timestamp
    /// The `webhook-id` of a request that carries it alone.
    let id: String
    let sender: ExactText
    let body: Bytes

    /// How many places it takes in a queue, so that a queue's limit also bounds its memory.
    var weight: Int { 1 + body.count / Self.bytesInWeight }
}

/// A name that is the same on every gateway for the same parts, and does not reveal them.
package func fingerprint(of parts: [String], bytes: Int = 16) -> String {
    var message = Bytes()
    for part in parts {
        message += UInt64(part.utf8.count).bigEndianBytes
        message.append(part)
    }
    return Bytes(Digest.sha256(message).prefix(bytes)).hex
}
