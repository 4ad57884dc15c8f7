import Text

/// A connection that brings whole messages.
protocol MessageReader: AnyObject {
    var socket: Socket { get }
    var messageCount: Int { get }

    /// Reads once and hands over each whole message where it lies in `buffer`, so a delivery allocates nothing.
    func receive(
        using buffer: UnsafeMutableRawBufferPointer, waiting: Bool, each handle: (UnsafeRawBufferPointer) throws -> Void
    ) throws
    func send(_ text: String) throws
}

extension MessageReader {
    /// Waits for a message, and drops the others that come before it or with it.
    func skip(toMessageWith bytes: Bytes) throws {
        try withUnsafeTemporaryAllocation(byteCount: 65536, alignment: 1) { buffer in
            var found = false
            while !found {
                try receive(using: buffer, waiting: true) { found = found || $0.firstRange(of: bytes) != nil }
            }
        }
    }
}
