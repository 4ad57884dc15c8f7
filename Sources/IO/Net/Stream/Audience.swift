import Text

/// Sockets or event streams that are sent the same messages. All must be in this audience's fan-out.
///
/// Each socket gets its broadcasts, from any number of audiences, and its own messages in the order of the calls,
/// but for those with a replacement key while it is behind.
package final class Audience {
    let lane = Fanout.Lane()
    private let fanout: Fanout
    private(set) var streams: [Stream] = []
    private var places: [ObjectIdentifier: Int] = [:]
    private var hasHeldFrames = false

    package init(_ fanout: Fanout) { self.fanout = fanout }

    package var count: Int { streams.count }
    package var isEmpty: Bool { streams.isEmpty }
    package var sockets: [WebSocket] { streams.compactMap { $0.delegate as? WebSocket } }

    package func contains(_ socket: Receiver) -> Bool { contains(socket.stream) }

    func contains(_ stream: Stream) -> Bool { places[ObjectIdentifier(stream)] != nil }

    package func add(_ socket: Receiver) {
        let stream = socket.stream
        guard !contains(stream) else { return }
        precondition(stream.fanout === fanout, "a socket can only join audiences of its own fan-out")
        fanout.skipSoFar(stream, in: self)
        places[ObjectIdentifier(stream)] = streams.count
        streams.append(stream)
    }

    /// A socket that closes is not removed by itself.
    package func remove(_ socket: Receiver) {
        fanout.catchUp(socket.stream)
        guard let place = places.removeValue(forKey: ObjectIdentifier(socket.stream)) else { return }
        if hasHeldFrames { socket.stream.changeHeld { $0.withdrawAll(from: ObjectIdentifier(self)) } }
        let moved = streams.removeLast()
        guard place < streams.count else { return }
        streams[place] = moved
        places[ObjectIdentifier(moved)] = place
    }

    /// For one socket, but written in this audience's turn, so that a crowd of newcomers delays no other.
    package func send(text: Bytes, to socket: WebSocket) {
        fanout.send(to: socket.stream, in: lane) { WebSocketFrame.lay(.text, text, in: &$0) }
    }

    /// The same for bytes that need no frame.
    package func send(_ bytes: Bytes, to response: OpenResponse) {
        fanout.send(to: response.stream, in: lane) { $0 += bytes }
    }

    package func send(_ shared: SharedBytes, to response: OpenResponse) {
        fanout.send(shared, to: response.stream, in: lane)
    }

    /// The same for one message in parts, such as a roster that many newcomers share.
    package func send(text parts: [SharedBytes], to socket: WebSocket) {
        let size = parts.reduce(0) { $0 + $1.count }
        fanout.send(to: socket.stream, in: lane) { WebSocketFrame.layHeader(.text, payloadSize: size, in: &$0) }
        for part in parts { fanout.send(part, to: socket.stream, in: lane) }
    }

    /// With a `key`, a socket that is behind gets only the newest such message, once it has caught up.
    package func broadcast(text: Bytes, except skipped: [WebSocket] = [], replacing key: ExactText? = nil) {
        broadcast(except: skipped, replacing: key) { WebSocketFrame.lay(.text, text, in: &$0) }
    }

    /// The same for bytes that need no frame.
    package func broadcast(_ bytes: Bytes, replacing key: ExactText? = nil) {
        broadcast(except: [], replacing: key) { $0 += bytes }
    }

    /// Drops the message with this key that sockets which are behind have yet to be sent.
    package func withdraw(_ key: ExactText?) {
        guard hasHeldFrames, let key else { return }
        for stream in laggards { stream.changeHeld { $0.set(nil, for: ReplacementKey(key, from: self)) } }
    }

    package func broadcast(binary: Bytes, except skipped: [WebSocket] = []) {
        broadcast(except: skipped, replacing: nil) { WebSocketFrame.lay(.binary, binary, in: &$0) }
    }

    /// Searches the shorter list, so that neither a large audience nor other audiences' laggards make it slow.
    private var laggards: [Stream] {
        guard fanout.laggards.count < streams.count else { return streams.filter(\.isBehind) }
        return fanout.laggards.values.filter(contains)
    }

    private func broadcast(except skipped: [WebSocket], replacing key: ExactText?, _ lay: (inout Bytes) -> Void) {
        guard !streams.isEmpty else { return }
        guard let key, case let laggards = laggards, !laggards.isEmpty else {
            return fanout.broadcast(to: self, except: skipped, lay)
        }
        var frame = Bytes()
        lay(&frame)
        hasHeldFrames = true
        for stream in laggards {
            let isSkipped = skipped.contains { $0.stream === stream }
            stream.changeHeld { $0.set(isSkipped ? nil : frame, for: ReplacementKey(key, from: self)) }
        }
        fanout.broadcast(to: self, except: skipped, skipsLaggards: true) { $0 += frame }
    }
}
