import Crypto
import Text

/// Which key was found to have signed which token. It holds digests, so a token's size does not count.
struct SignatureCache {
    private typealias Entry = SIMD32<UInt8>

    private let generationSize: Int
    private var recent: Set<Entry> = []
    private var older: Set<Entry> = []

    /// When it is full, it forgets the half that has gone unused for longest.
    init(capacity: Int) { generationSize = capacity / 2 }

    mutating func recalls(_ token: WebToken, signedBy key: PublicKey) -> Bool {
        let entry = Self.entry(token, key)
        if recent.contains(entry) { return true }
        guard older.contains(entry) else { return false }
        insert(entry)
        return true
    }

    mutating func remember(_ token: WebToken, signedBy key: PublicKey) { insert(Self.entry(token, key)) }

    private mutating func insert(_ entry: Entry) {
        if recent.count >= generationSize {
            older = recent
            recent = []
        }
        recent.insert(entry)
    }

    private static func entry(_ token: WebToken, _ key: PublicKey) -> Entry {
        Entry(Digest.sha256(key.fingerprint + Bytes(token.text)))
    }
}
