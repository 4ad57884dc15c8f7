import Text

/// What Engine.IO carries for the layer above it.
package enum EngineMessage: Equatable, Sendable {
    /// UTF-8.
    case text(Bytes)
    case binary(Bytes)
}

enum EnginePacket: Equatable {
    case open(Bytes)
    case close
    case ping(Bytes = [])
    case pong(Bytes = [])
    case message(EngineMessage)
    case upgrade
    case noop

    /// What the ping and the pong that try out a WebSocket carry.
    static let probe = Bytes("probe")

    /// The bytes after the type.
    var size: Int {
        switch self {
        case .open(let data), .ping(let data), .pong(let data): data.count
        case .message(.text(let data)), .message(.binary(let data)): data.count
        case .close, .upgrade, .noop: 0
        }
    }
}

/// Why a session ended, in words for the log and for a WebSocket's close frame.
package enum SessionEnd: Error, Equatable, CustomStringConvertible {
    case clientClosed
    case connectionLost
    case pingTimeout
    case slowReader
    case outOfMemory
    case overlappingPolls
    case shutdown
    /// Its token has expired, or new settings have taken its place away.
    case accessEnded
    /// The client broke a rule of this layer or of the one above.
    case violation(String)

    package var description: String {
        switch self {
        case .clientClosed: "the client closed the session"
        case .connectionLost: "the connection was lost"
        case .pingTimeout: "a ping was not answered in time"
        case .slowReader: "the client does not read fast enough"
        case .outOfMemory: "the gateway holds too many unfinished messages"
        case .overlappingPolls: "two polls were open at once"
        case .shutdown: "the server is shutting down"
        case .accessEnded: "the client must show its credentials again"
        case .violation(let rule): rule
        }
    }
}
