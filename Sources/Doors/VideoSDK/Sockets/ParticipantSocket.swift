import Containers
import Crypto
import Doors
import Formats
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// One participant's connection. It carries out what its session decides.
final class ParticipantSocket: WebSocketDelegate, HashableByIdentity {
    /// How long a socket may be silent before it is pinged, and how long it has to answer or to join.
    static let patience: Seconds = 30

    /// How many members or positions an answer lists. The rest follow as notifications, at the reader's pace.
    private static let longestList = 1000

    let webSocket: WebSocket
    /// What the participant calls the room.
    let roomID: String
    let meeting: Meeting
    let grant: Ticket.Grant

    private let entrance: Entrance
    private let opened: Seconds
    private let client: RecentDepartures.Client
    private var joinedAt = Clock.wall
    private var hasGivenUpID = false
    private var session: ParticipantSession
    private var membership: Membership?
    private var heartbeat = WebSocketHeartbeat()

    init(
        _ webSocket: WebSocket, roomID: String, user: UserID, grant: Ticket.Grant, from address: ClientAddress,
        meeting: Meeting, entrance: Entrance
    ) {
        self.webSocket = webSocket
        self.roomID = roomID
        self.meeting = meeting
        self.entrance = entrance
        self.grant = grant
        client = RecentDepartures.Client(tokenDigest: grant.tokenDigest, address: address)
        opened = webSocket.lastHeard
        session = ParticipantSession(
            user: user, name: grant.name, info: grant.info, limits: entrance.context.settings.limits)
        webSocket.delegate = self
    }

    private var context: VideoSDKContext { entrance.context }
    private var key: RoomUser { RoomUser(session.user, in: meeting.room) }

    /// Someone has a better right to its participant id.
    func giveUpID() {
        hasGivenUpID = true
        webSocket.hasSaidGoodbye = true
        close(because: .takenID)
    }

    /// The clients of protoo come back after every close code but this one.
    func roomEnded() {
        webSocket.hasSaidGoodbye = true
        webSocket.close(code: 4000, reason: Refusal.Cause.ended.rawValue)
    }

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
        for topic in session.topics { meeting.unsubscribe(socket, of: session.user, from: topic) }
        meeting.participants.remove(socket, of: session.user)
        meeting.holders.remove(self, of: session.user)
        if membership != nil, !grant.provesID, !hasGivenUpID {
            let grace = socket.hasSaidGoodbye ? 0 : context.hub.rules.audience(of: meeting.room).grace
            entrance.departures.left(key, from: client, grace: grace, at: context.loop.now)
        }
        membership.take()?.leave(socket.hasSaidGoodbye ? .goodbye : .lost)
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
            try carryOut(action, answering: request)
        } catch {
            refuse(request, because: error)
        }
    }

    private func refuse(_ request: ProtooRequest, because reason: Refusal) {
        // The Python SDK does not show its app a refusal, so the operator is told too.
        context.refusedRequests.add()
        meeting.handle.report(reason, ofEvent: request.data["topic"]?.string ?? request.method, at: meeting.address)
        send(.failure(request.id, reason))
        if session.state == .joining, membership == nil {
            let isFinal = reason.cause == .banned || reason.cause == .forbidden
            webSocket.close(code: isFinal ? 1008 : 1013, reason: reason.description)
        }
    }

    private func carryOut(_ action: ParticipantSession.Action, answering request: ProtooRequest) throws(Refusal) {
        let id = request.id
        switch action {
        case .answer(let data): send(.success(id, data))
        case .allowEntry:
            send(.success(id, [:]))
            send(.entryAllowed(session.user, room: meeting.room))
        case .join(let member):
            guard !grant.provesID else { return try join(as: member, answering: id) }
            let scopes = meeting.handle.scopes + meeting.holders.handle.scopes
            let isOpen = { self.webSocket.isOpen }
            context.hub.whenLoaded(scopes, while: isOpen) { [self] in
                do throws(Refusal) {
                    try checkIDIsFree()
                    try join(as: member, answering: id)
                } catch {
                    refuse(request, because: error)
                }
            }
        case .subscribe(let topic): subscribe(to: topic, answering: id)
        case .unsubscribe(let topic):
            meeting.unsubscribe(webSocket, of: session.user, from: topic)
            send(.success(id, [:]))
        case .publish(let post):
            try meeting.publish(post, by: session.user, from: client.address) { [weak self] result in
                guard let self, webSocket.isOpen else { return }
                switch result {
                case .success: send(.success(id, [:]))
                case .failure(let reason): refuse(request, because: reason)
                }
            }
        }
    }

    private func checkIDIsFree() throws(Refusal) {
        guard !meeting.handle.isAttended(by: session.user) else { throw .takenID }
        guard let state = context.hub.state(of: .room(meeting.room)) else {
            throw .unavailable("this gateway cannot tell who is in the room, and the token has no participantId")
        }
        guard state.isMember(session.user) else { return }
        guard entrance.departures.isReturning(key, from: client, at: context.loop.now) else { throw .takenID }
    }

    private func join(as member: Signal, answering id: JSONNumber) throws(Refusal) {
        var member = member
        if meeting.handle.sanction(on: member.user) != nil {
            // A name of their own choosing would be a way round a mute.
            member.name = grant.name
            member.data = nil
        }
        membership = try meeting.handle.join(as: member) {
            self.admitted(answering: id)
        } refused: {
            if self.session.state != .joined { self.send(.failure(id, $0)) }
            self.webSocket.hasSaidGoodbye = true
            self.close(because: $0)
        }
        joinedAt = Clock.wall
        let order = "\(joinedAt.milliseconds)-\(randomBytes(6).hex)"
        meeting.holders.add(self, as: Arrival(user: session.user, isProven: grant.provesID, order: order))
    }

    private func admitted(answering id: JSONNumber) {
        session.admitted()
        let members = AnyIterator(
            meeting.handle.walkMembers().lazy.filter { [user = session.user] in $0.user != user }.makeIterator())
        let others = Self.takeList(from: members)
        let peers = Self.fittingOneFrame(others.map { ProtooFrame.peer($0).json })
        send(.success(id, ["peers": peers, "messages": JSONValue.array([])]))
        // The Python SDK makes participants only of these, not of the answer's list.
        for member in others { send(.newPeer(member)) }
        meeting.participants.add(webSocket, of: session.user)
        Welcome(
            members, to: webSocket, slicedWork: context.welcomes, while: { self.webSocket.isOpen },
            send: { self.send(.newPeer($0)) })
    }

    /// The current positions are the history of LOCATION.
    private func subscribe(to topic: ExactText, answering id: JSONNumber) {
        let positions =
            topic.text == VideoSDKFormat.locationTopic ? meeting.handle.walkPositions() : AnyIterator { nil }
        let history = meeting.history(of: topic, for: session.user, privateSince: grant.provesID ? nil : joinedAt)
        let backlog = history + Self.takeList(from: positions).compactMap(meeting.message)
        let fitting = Self.fittingOneFrame(backlog)
        send(.success(id, ["messages": fitting]))
        for message in backlog.dropFirst(fitting.count) { send(.message(message)) }
        meeting.subscribe(webSocket, of: session.user, to: topic)
        let isSubscribed = { [self] in meeting.isSubscribed(webSocket, to: topic) }
        Welcome(positions, to: webSocket, slicedWork: context.welcomes, while: isSubscribed) { [self] position in
            if let message = meeting.message(for: position) { send(.message(message)) }
        }
    }

    private static func takeList(from signals: AnyIterator<Signal>) -> [Signal] {
        var list: [Signal] = []
        var bytes = 0
        while list.count < longestList, bytes < 2 * ProtooFrame.largestList, let signal = signals.next() {
            list.append(signal)
            bytes += signal.footprint
        }
        return list.sorted { $0.user < $1.user }
    }

    private static func fittingOneFrame(_ values: [JSONValue]) -> [JSONValue] {
        var bytes = 0
        return Array(
            values.prefix {
                bytes += $0.encoded().count
                return bytes <= ProtooFrame.largestList
            })
    }

    private func close(because reason: Refusal) {
        context.refusedRequests.add()
        context.log.debug("videosdk: closed a socket in \(meeting.room): \(reason)")
        webSocket.close(code: 1008, reason: reason.description)
    }

    private func send(_ frame: ProtooFrame) { webSocket.send(text: frame.encoded) }
}

extension Refusal {
    fileprivate static var takenID: Refusal {
        Refusal("someone in the room has this participant id, and the token has no participantId", cause: .forbidden)
    }
}
