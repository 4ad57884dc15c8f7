import Signals

/// What a socket is told in `pusher:error`. The range of the code tells a client whether to come back.
struct PusherError: Error, Equatable {
    enum Code: Int {
        case unknownApp = 4001
        case badPath = 4005
        case malformedProtocol = 4006
        case unsupportedProtocol = 4007
        case missingProtocol = 4008
        case unauthorized = 4009
        /// Clients come back after a second.
        case overloaded = 4100
        case reconnect = 4200
        case noPong = 4201
        case rateLimited = 4301
        case watchlistCut = 4302
    }

    let message: String
    /// Nil for a refused request. Some clients leave for good at a code below 4100, even on an open socket.
    let code: Code?

    /// Set if it refuses a subscription, which clients report to whoever asked for that channel.
    private(set) var channel: ChannelName?
    private(set) var cause: Refusal.Cause?

    init(_ message: String, code: Code? = nil) {
        self.message = message
        self.code = code
    }

    func refusing(_ channel: ChannelName, for cause: Refusal.Cause? = nil) -> PusherError {
        var error = self
        error.channel = channel
        error.cause = cause
        return error
    }
}
