import Crypto
import Text

/// The only credential of a polling client, so it is random and is never logged or published.
struct SessionID: Hashable {
    private let high: UInt64
    private let low: UInt64

    static func random() -> SessionID { SessionID(bytes: randomBytes(16)) }

    private init(bytes: Bytes) {
        high = UInt64(bigEndianBytes: bytes.prefix(8))
        low = UInt64(bigEndianBytes: bytes.suffix(8))
    }

    init?(_ text: String) {
        guard let bytes = Bytes(base64: text), bytes.count == 16 else { return nil }
        self.init(bytes: bytes)
    }

    var text: String { (high.bigEndianBytes + low.bigEndianBytes).base64URL }
}
