import JSON
import Text
import Time

/// An app at a live stream, which comes back a second after it is cut off, as the client libraries do.
final class Spectator {
    enum Role: Equatable {
        case pusherViewer, socketIOViewer
        /// On the presence channel, with a pin that is sent once.
        case member(String)
    }

    static let troll = "troll"
    static let presenceChannel = "presence-stream"

    let role: Role
    private(set) var isIn = false
    private(set) var wasBanned = false
    private(set) var returnsAt: Seconds? = 0
    private(set) var longestAbsence: Seconds = 0
    private var webSocket: WebSocket?
    private var isUpgraded = false
    private var hasSentPin = false
    private var cutOffAt: Seconds?
    private var lastStats = Bytes()

    init(_ role: Role) { self.role = role }

    /// The last that it was sent.
    var stats: JSONValue? {
        guard role == .pusherViewer else {
            return (try? JSONValue(parsing: Bytes(lastStats.dropFirst(2))))?.array?.last
        }
        return (try? JSONValue(parsing: lastStats))?["data"]?.string.flatMap { try? JSONValue(parsing: $0) }
    }

    func connect(to port: UInt16) throws -> Socket {
        let path = role == .socketIOViewer ? SocketIODoor.path : PusherDoor.path
        let opened = try WebSocket(Socket(port: port), path: path, subprotocol: nil)
        webSocket = opened
        isUpgraded = false
        returnsAt = nil
        return opened.socket
    }

    func like() { if isIn, role == .socketIOViewer { try? webSocket?.send(#"42["like"]"#) } }

    /// Throws if it is told that a member has left who should not have.
    func read(using buffer: UnsafeMutableRawBufferPointer) throws {
        guard let webSocket else { return }
        var leaving: String?
        do {
            if !isUpgraded { try webSocket.awaitUpgrade() }
            isUpgraded = true
            try webSocket.receive(using: buffer, waiting: false) { leaving = try take($0) ?? leaving }
        } catch {
            self.webSocket = nil
            if isIn { cutOffAt = Clocks.now }
            isIn = false
            returnsAt = wasBanned ? nil : Clocks.now + 1
        }
        if let leaving { throw Failure("a member was told \(leaving)") }
    }

    /// Gives the message if it is of a leaving.
    private func take(_ message: UnsafeRawBufferPointer) throws -> String? {
        func begins(_ text: String) -> Bool { message.starts(with: text.utf8) }
        if begins(#"42["like""#) || begins(#"{"event":"like""#) { return nil }
        if begins(#"42["stats""#) || begins(#"{"event":"stats""#) {
            lastStats = Bytes(message)
        } else if begins("0{") || begins("2") {
            try webSocket?.send(begins("2") ? "3" : "40")
        } else if begins(#"{"event":"pusher:connection_established""#) {
            try subscribe(after: String(decoding: message, as: UTF8.self))
        } else if begins("40{") || begins(#"{"event":"pusher_internal:subscription_succeeded""#) {
            try entered()
        } else if begins(#"{"event":"pusher:subscription_error""#) {
            wasBanned = true
            isIn = false
        } else if begins(#"{"event":"pusher_internal:member_removed""#) {
            let text = String(decoding: message, as: UTF8.self)
            return text.contains(text: Self.troll) ? nil : text
        }
        return nil
    }

    private func subscribe(after hello: String) throws {
        guard case .member(let user) = role else {
            try webSocket?.send(#"{"event":"pusher:subscribe","data":{"channel":"stream"}}"#)
            return
        }
        try webSocket?.send(PusherDoor.joinFrame(to: Self.presenceChannel, as: user, after: hello))
    }

    private func entered() throws {
        isIn = true
        if let since = cutOffAt.take() { longestAbsence = max(longestAbsence, Clocks.now - since) }
        guard case .member = role, !hasSentPin else { return }
        hasSentPin = true
        try webSocket?.send(
            #"{"event":"client-location","channel":"\#(Self.presenceChannel)","data":{"lat":1,"lon":2}}"#)
    }
}
