import Crypto
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// Keeps one room joined to its hosted room, while this gateway leads.
final class Relay: LeaderTask, RoomListener {
    struct Rule: Equatable {
        let room: RoomName
        let settings: RelaySettings
    }

    private enum Link {
        case waiting
        case asking(HTTPClient)
        case dialing(WebSocketDialer)
        case open(WebSocket)
    }

    /// A socket that ends sooner than this resets neither the back-off nor what has been logged.
    private static let steadyTime: Seconds = 30

    private let settings: RelaySettings
    private let room: RoomName
    private let context: RelayContext
    private var link = Link.waiting
    private var session: RelaySession
    private lazy var handle = context.hub.open(.room(room), as: .videosdk, listener: self)
    private var memberships: [UserID: Membership] = [:]
    private var backoff = Backoff(first: 0.5, ceiling: 60)
    private var lastFailure: RelayFailure?
    /// Whether the log has told of a socket that has yet to prove steady. It tells of no other until one does.
    private var hasToldOfSocket = false
    private var isSocketUntold = false
    private lazy var steadyTimer = Timer(context.network.loop) { [unowned self] in provedSteady() }
    private lazy var rateTimer = Timer(context.network.loop) { [unowned self] in session.woke(at: now).forEach(perform)
    }
    private lazy var retryTimer = Timer(context.network.loop) { [unowned self] in askForURL() }
    private lazy var pingTimer = Timer(context.network.loop) { [unowned self] in checkSocket() }

    init(_ rule: Rule, context: RelayContext) {
        room = rule.room
        settings = rule.settings
        self.context = context
        session = RelaySession(settings)
        _ = handle
        askForURL()
    }

    var isConnected: Bool { socket != nil }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard isConnected, let signal = event.signal else { return }
        session.heard(signal, except: event.except, at: now).forEach(perform)
    }

    func stop(because reason: LeaderTaskEnd) {
        disconnect()
        handle.close()
    }

    private func disconnect() {
        socket?.delegate = nil
        socket?.send(text: RelaySession.closing.encoded())
        socket?.close(code: 1000)
        link = .waiting
        for timer in [retryTimer, pingTimer, steadyTimer, rateTimer] { timer.stop() }
        for membership in memberships.values { membership.leave() }
        memberships = [:]
        session = RelaySession(settings)
    }

    private var now: Seconds { context.network.loop.now }
    private var socket: WebSocket? { if case .open(let socket) = link { socket } else { nil } }
    private var label: String { "the VideoSDK relay of room \(room)" }

    private func askForURL() {
        let request = IngestRequest(
            settings, participantID: "\(RelaySession.mark)-\(randomBytes(6).hex)", at: Clock.wall)
        let client = HTTPClient(context.network.loop)
        link = .asking(client)
        client.send(request.post) { [weak self] in self?.answered(request, with: $0) }
    }

    private func answered(_ request: IngestRequest, with answer: HTTPClient.Answer) {
        do throws(RelayFailure) {
            let response = try answer.mapError { RelayFailure("cannot reach \(settings.api): \($0)") }.get()
            dial(try request.socketURL(status: response.status, body: response.body))
        } catch {
            retry(after: error)
        }
    }

    private func dial(_ url: Endpoint) {
        do {
            let dialer = try WebSocketDialer(url, authority: settings.authority, network: context.network) {
                [weak self] in self?.dialed($0)
            }
            link = .dialing(dialer)
        } catch {
            dialed(.failure(error))
        }
    }

    private func dialed(_ answer: WebSocketDialer.Answer) {
        switch answer {
        case .failure(let problem): retry(after: RelayFailure("cannot open the socket: \(problem)"))
        case .success(let socket):
            link = .open(socket)
            socket.delegate = self
            for frame in RelaySession.opening { socket.send(text: frame.encoded()) }
            pingTimer.start(after: settings.pingInterval)
            steadyTimer.start(after: Self.steadyTime)
            isSocketUntold = hasToldOfSocket
            hasToldOfSocket = true
            if !isSocketUntold { logConnection() }
        }
    }

    private func provedSteady() {
        if isSocketUntold { logConnection() }
        lastFailure = nil
        hasToldOfSocket = false
        backoff.reset()
    }

    private func logConnection() { context.log.info("\(label) is connected to the hosted room \(settings.hostedRoom)") }

    private func checkSocket() {
        guard let socket else { return }
        pingTimer.start(after: settings.pingInterval)
        perform(session.checked(afterSilence: now - socket.lastHeard))
    }

    private func retry(after failure: RelayFailure) {
        disconnect()
        context.failures.add()
        retryTimer.start(after: backoff.next())
        guard !failure.repeats(lastFailure) else { return }
        lastFailure = failure
        let line = "\(label) is down, and keeps trying: \(failure.reason)"
        if failure.isAboutToken { context.log.error(line) } else { context.log.warning(line) }
    }

    private func join(_ member: Signal) throws(Refusal) {
        do throws(Refusal) {
            memberships[member.user] = try handle.join(as: member) { [weak self] in
                guard let self else { return }
                session.joinAnswered(member.user, isAdmitted: true).forEach(perform)
            } refused: { [weak self] reason in
                guard let self else { return }
                let dismissal: [RelaySession.Action] = [.leave(member.user), .refuse(reason.description)]
                (dismissal + session.joinAnswered(member.user, isAdmitted: false)).forEach(perform)
            }
        } catch {
            session.joinAnswered(member.user, isAdmitted: false).forEach(perform)
            throw error
        }
    }

    private func perform(_ action: RelaySession.Action) {
        do throws(Refusal) {
            switch action {
            case .send(let frame): socket?.send(text: frame.encoded())
            case .join(let member): try join(member)
            case .leave(let user): memberships.removeValue(forKey: user)?.leave()
            case .publish(let signal): try handle.send(signal, except: RelaySession.mark, .queued)
            case .refuse(let reason): throw Refusal(reason)
            case .shed: context.shed.add()
            case .wake(let delay): rateTimer.start(after: delay)
            case .ping: socket?.ping()
            case .end(let failure): retry(after: failure)
            }
        } catch {
            context.refused.add()
            context.log.warning("\(label) dropped something from the hosted room: \(error)")
        }
    }
}

extension Relay: WebSocketDelegate {
    func webSocket(_ socket: WebSocket, receivedText text: Bytes) { session.received(text, at: now).forEach(perform) }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {}

    func webSocketClosed(_ socket: WebSocket) { retry(after: RelayFailure("the socket closed")) }
}
