import Text

/// Where a Pusher signal was sent. It crosses the broker as the signal's `except`.
struct SignalOrigin: Equatable {
    let socket: String
    /// Set for a socket's like or reaction that came on another channel, or under another name, than the room's own.
    /// The subscribers of that channel expect it there, as they do any client event.
    let channel: ChannelName?

    init(socket: String, channel: ChannelName?) {
        self.socket = socket
        self.channel = channel
    }

    init(_ text: String) {
        let parts = text.cut(at: " ")
        self.init(socket: parts?.before ?? text, channel: parts.flatMap { ChannelName($0.after) })
    }

    var text: String { channel.map { "\(socket) \($0)" } ?? socket }
}
