import Time

package struct NetLimits: Equatable, Sendable {
    /// Bodies that may be larger than others.
    package struct Batches: Equatable, Sendable {
        let size: Int
        /// In each, `*` stands for any text.
        let paths: [String]

        package init(size: Int, paths: [String]) {
            self.size = size
            self.paths = paths
        }
    }

    package var connections = 100_000
    /// What the log calls `connections` when they run out.
    package var connectionsName = "limits.connections"
    /// Many honest users share an address, so there is none unless it is asked for.
    package var connectionsPerAddress: Int?
    /// Bytes in a request's line and headers.
    package var headerSize = 16_384
    /// From a connection's start, or a later request's first byte, to the end of the headers.
    package var headerTime: Seconds = 10
    package var bodySize = 1_000_000
    package var batches = Batches(size: 0, paths: [])
    package var bodyTime: Seconds = 30
    /// Between requests on a kept-alive connection.
    package var idleTime: Seconds = 75
    /// Bytes in one WebSocket message.
    package var messageSize = 1_000_000
    /// Bytes that one client may leave unread.
    package var sendQueue = 8 << 20
    package var totalSendQueue = 512 << 20
    /// Memory for all half-received messages and requests.
    package var totalReceiveBuffer = 256 << 20

    package init() {}
}

/// A failure to listen, resolve, connect or load a certificate, in words for an operator.
package struct NetProblem: Error, CustomStringConvertible {
    package let description: String

    package init(_ description: String) { self.description = description }
}
