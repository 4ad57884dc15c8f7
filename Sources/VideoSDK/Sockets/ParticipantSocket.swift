import JSON
import Net
import Signals
import Text
import Time

/// One participant's connection. It carries out what its session decides.
final class ParticipantSocket: WebSocketDelegate {
    /// How long a socket may be silent before it is pinged, and how long it has to answer or to join.
    static let patience: Seconds = 30

    let webSocket: WebSocket
    /// What the participant calls the room.
    let roomID: String
    let room: RoomName

    private let entrance: Entrance
    private let opened: Seconds
    private var session: ParticipantSession
    private var seat: Seat?
    private var heartbeat = WebSocketHeartbeat()

    init(_ webSocket: WebSocket, roomID: String, user: UserID, room: RoomName, entrance: Entrance) {
        (self.webSocket, self.roomID, self.room, self.entrance) = (webSocket, roomID, room, entrance)
        opened = webSocket.lastHeard
        session = ParticipantSession(user: user, limits: entrance.context.settings.limits)
        webSocket.delegate = self
    }

    private var context: VideoSDKContext { entrance.context }
    private var audiences: Audiences { entrance.pubSub.audiences }

    func webSocket(_ socket: WebSocket, receivedText text: Bytes) {
        do {
            if let request = try ProtooRequest(parsing: text, limits: context.settings.limits) { answer(request) }
        } catch {
            close(because: error)
        }
    }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {
        close(because: Refusal("a frame must be text, not binary"))
    }

    func webSocketClosed(_ socket: WebSocket) {
        for topic in session.topics { unsubscribe(from: topic) }
        audiences.remove(socket, of: session.user, from: .roster(room))
        if let seat = seat.take() { context.hub.leave(seat) }
        entrance.remove(self)
    }

    func checkLife(at now: Seconds) {
        if session.state == .connected, now - opened >= Self.patience {
            return close(because: Refusal("the socket did not join in time"))
        }
        let lastHeard = webSocket.lastHeard
        switch heartbeat.timePassed(
            to: now, lastHeard: lastHeard, pingAfter: Self.patience, answerWithin: Self.patience)
        {
        case .sendPing: webSocket.ping()
        case .disconnect: close(because: Refusal("no answer to a ping"))
        case nil: break
        }
    }

    private func answer(_ request: ProtooRequest) {
        do {
            let action = try session.received(request, at: webSocket.lastHeard, limits: context.settings.limits)
            try carryOut(action, answering: request.id)
        } catch {
            // The Python SDK does not show its app a refusal, so the operator is told too.
            let name = (request.data["topic"]?.string ?? request.method).excerpt
            let event = DoorEvent(address: DoorAddress(.videosdk, room.text), name: name, payload: [])
            context.refusedRequests.add()
            context.hub.refuse(fromApp: event, because: error)
            send(.failure(request.id, error))
            if session.state == .joining, seat == nil { webSocket.close(code: 1013, reason: error.description) }
        }
    }

    private func carryOut(_ action: ParticipantSession.Action, answering id: JSONNumber) throws(Refusal) {
        switch action {
        case .answer(let data): send(.success(id, data))
        case .allowEntry:
            send(.success(id, [:]))
            send(.entryAllowed(session.user, room: room))
        case .join(let member): seat = try context.hub.join(.room(room), as: member) { self.admitted(answering: id) }
        case .subscribe(let topic):
            let place = RoomTopic(room: room, topic: topic)
            let backlog = entrance.pubSub.backlog(of: place, for: session.user)
            let fitting = Self.fittingOneFrame(backlog)
            send(.success(id, ["messages": fitting]))
            for message in backlog.dropFirst(fitting.count) { send(.message(message)) }
            audiences.add(webSocket, of: session.user, to: .topic(place))
        case .unsubscribe(let topic):
            unsubscribe(from: topic)
            send(.success(id, [:]))
        case .publish(let post):
            try entrance.pubSub.publish(post, from: session.user, in: room)
            send(.success(id, [:]))
        }
    }

    private func admitted(answering id: JSONNumber) {
        session.admitted()
        let others = context.hub.members(of: .room(room)).filter { $0.user != session.user }.sorted {
            $0.user < $1.user
        }
        let peers = Self.fittingOneFrame(others.map { ProtooFrame.peer($0).json })
        send(.success(id, ["peers": peers, "messages": JSONValue.array([])]))
        // The Python SDK makes participants only of these, not of the answer's list.
        for member in others { send(.newPeer(member)) }
        audiences.add(webSocket, of: session.user, to: .roster(room))
    }

    private static func fittingOneFrame(_ values: [JSONValue]) -> [JSONValue] {
        var bytes = 0
        return Array(
            values.prefix {
                bytes += $0.encoded().count
                return bytes <= HistoryTable.topicSize
            })
    }

    private func unsubscribe(from topic: ExactText) {
        audiences.remove(webSocket, of: session.user, from: .topic(RoomTopic(room: room, topic: topic)))
    }

    private func close(because reason: Refusal) {
        context.refusedRequests.add()
        context.log.debug("videosdk: closed a socket in \(room): \(reason)")
        webSocket.close(code: 1008, reason: reason.description)
    }

    private func send(_ frame: ProtooFrame) { webSocket.send(text: frame.encoded) }
}
