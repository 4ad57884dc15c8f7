import Formats
import JSON
import Net
import Rooms
import Signals
import Text

/// One of Server-Sent Events. Its data is JSON, which has no line break.
struct ServerEvent: Equatable {
    /// Proxies drop a response that is silent.
    static let heartbeat = Bytes(":\n\n")

    /// Ours, and the two that a browser raises by itself.
    static let takenNames = Set(
        Signal.Kind.allCases.map(\.rawValue) + ["snapshot", "stats", "zone", "end", "open", "error"])

    let name: String
    let data: Bytes

    init(_ name: String, _ data: Bytes) {
        self.name = name
        self.data = data
    }

    init(_ signal: Signal, in room: RoomName) {
        self.init(signal.kind.rawValue, SignalPayload.write(signal, room: room))
    }

    /// Nil for what a stream is not told.
    init?(_ event: RoomEvent, in room: RoomName) {
        switch event {
        case .like(let signal, _), .reaction(let signal, _), .moved(let signal, _): self.init(signal, in: room)
        case .joined(let member), .left(let member): self.init(member, in: room)
        case .positionEnded(let user, _):
            self.init("location", SignalPayload.endOfPosition(of: user, in: room).encoded())
        case .stats(let score): self.init("stats", score.fields.encoded())
        case .zone(let crossing): self.init("zone", crossing.fields(in: room).encoded())
        case .announcement(let announcement): self.init(announcement.name, announcement.data.encoded())
        case .doorEvent, .record, .subscribers, .seen, .task: return nil
        }
    }

    func encoded(id: String? = nil) -> Bytes {
        var bytes = Bytes()
        bytes.reserveCapacity(data.count + 64)
        if let id { bytes.append("id: \(id)\n") }
        bytes.append("event: \(name)\ndata: ")
        bytes += data
        bytes.append("\n\n")
        return bytes
    }

    /// How long the client waits before it comes again. No two wait alike, so that they do not return as a herd.
    static var retry: Bytes { Bytes("retry: \(Int.random(in: 1000...3000))\n\n") }

    static func end(because error: WebError) -> Bytes {
        ServerEvent("end", (["reason": error.cause, "code": error.code] as JSONObject).encoded()).encoded()
    }

    /// Raises no event, and tells the client where it would resume.
    static func place(_ id: String) -> Bytes { Bytes("id: \(id)\n\n") }

    static func later(because error: WebError) -> Bytes { retry + end(because: error) }

    static func response(_ body: Bytes) -> HTTPResponse {
        HTTPResponse(status: 200, contentType: "text/event-stream", body: body).adding("X-Accel-Buffering", "no")
    }
}
