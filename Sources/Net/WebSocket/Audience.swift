import Text

/// WebSockets that are sent the same messages. All must have been upgraded into this audience's fan-out.
///
/// Each socket gets its broadcasts, from any number of audiences, and its own messages in the order of the calls.
package final class Audience {
    private let fanout: Fanout
    private(set) var streams: [Stream] = []
    private var places: [ObjectIdentifier: Int] = [:]

    package init(_ fanout: Fanout) { self.fanout = fanout }

    package var count: Int { streams.count }
    package var isEmpty: Bool { streams.isEmpty }

    package func add(_ socket: WebSocket) {
        let stream = socket.stream
        guard places[ObjectIdentifier(stream)] == nil else { return }
        precondition(stream.fanout === fanout, "a socket can only join audiences of its own fan-out")
        fanout.endRun()
        places[ObjectIdentifier(stream)] = streams.count
        streams.append(stream)
    }

    /// A socket that closes is not removed by itself.
    package func remove(_ socket: WebSocket) {
        guard let place = places.removeValue(forKey: ObjectIdentifier(socket.stream)) else { return }
        fanout.endRun()
        let moved = streams.removeLast()
        guard place < streams.count else { return }
        streams[place] = moved
        places[ObjectIdentifier(moved)] = place
    }

    package func broadcast(text: Bytes, except skipped: [WebSocket] = []) { broadcast(.text, text, except: skipped) }

    package func broadcast(binary: Bytes, except skipped: [WebSocket] = []) {
        broadcast(.binary, binary, except: skipped)
    }

    private func broadcast(_ opcode: WebSocketFrame.Opcode, _ payload: Bytes, except skipped: [WebSocket]) {
        guard !streams.isEmpty else { return }
        fanout.broadcast(to: self, except: skipped) { WebSocketFrame.lay(opcode, payload, in: &$0) }
    }
}
