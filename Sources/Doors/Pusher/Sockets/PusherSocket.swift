import Doors
import Net
import Rooms
import Signals
import Text
import Time

/// One app's connection. It carries out what its session decides.
final class PusherSocket: WebSocketDelegate {
    let webSocket: WebSocket

    private let table: SocketTable
    private var session: PusherSession
    private var heartbeat = WebSocketHeartbeat()

    init(_ webSocket: WebSocket, id: SocketID, from caller: Caller, table: SocketTable) {
        self.webSocket = webSocket
        self.table = table
        session = PusherSession(id: id, from: caller, limits: table.context.settings.limits)
        webSocket.delegate = self
        webSocket.slowReaderCode = PusherError.Code.overloaded.rawValue
        send(.connectionEstablished(id, activityTimeout: context.settings.activityTimeout))
    }

    var channels: [ChannelName] { Array(session.channels) }

    /// Whether these settings would have admitted it to all that it has.
    func isAdmitted(under app: PusherSettings) -> Bool {
        session.signers.allSatisfy(app.secrets.contains) && session.guestChannels.allSatisfy { $0 == app.guestChannel }
    }

    private var context: PusherContext { table.context }

    func webSocket(_ socket: WebSocket, receivedText text: Bytes) {
        do {
            let frame = try ClientFrame(parsing: text, limits: context.settings.limits)
            if let action = try session.received(frame, at: socket.lastHeard, app: context.settings) {
                try carryOut(action)
            }
        } catch {
            refuse(error)
        }
    }

    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) {
        refuse(PusherError("a frame must be text, not binary"))
    }

    func webSocketClosed(_ socket: WebSocket) {
        let departure: Departure = socket.hasSaidGoodbye ? .goodbye : .lost
        for channel in session.channels { table.channels.unsubscribe(socket, from: channel, departure) }
        if let user = session.user { table.users.remove(socket, of: user) }
        table.remove(session.id)
    }

    /// Takes it off each of a room's channels. Its other channels stay.
    func expel(from place: Place, because reason: Refusal) {
        for channel in channels where context.settings.channels.home(of: channel) == place {
            drop(channel, because: reason)
        }
    }

    func checkHeartbeat(at now: Seconds) {
        let silence = context.settings.activityTimeout
        let patience = context.settings.pongTimeout
        switch heartbeat.timePassed(to: now, lastHeard: webSocket.lastHeard, pingAfter: silence, answerWithin: patience)
        {
        // A ping frame, because PusherSwift 4 and 5 do not answer `pusher:ping`.
        case .sendPing: webSocket.ping()
        case .disconnect: webSocket.close(with: PusherError("no answer to a ping", code: .noPong))
        case nil: break
        }
    }

    private func carryOut(_ action: PusherSession.Action) throws(PusherError) {
        switch action {
        case .sendPong: send(.pong)
        case .signIn(let signIn):
            table.authorized(session.id)
            table.users.add(webSocket, as: signIn) { [weak self] in
                self?.send(.signedIn(userData: signIn.userData))
                guard signIn.isWatchlistCut else { return }
                let message = "only the first \(SignIn.longestWatchlist) users of the watchlist are watched"
                self?.send(.error(PusherError(message, code: .watchlistCut)))
            }
        case .subscribe(let channel, let member):
            do throws(Refusal) {
                // A member is judged by the id that they give.
                if member == nil { try check(may: .enter, on: channel) }
                try table.channels.subscribe(webSocket, to: channel, as: member) { [unowned self] reason in
                    drop(channel, because: reason)
                    guard reason.cause == .banned else { return }
                    expel(from: context.settings.channels.home(of: channel), because: reason)
                }
            } catch {
                throw subscriptionRefused(to: channel, because: error)
            }
            if channel.kind.isSigned { table.authorized(session.id) }
        case .unsubscribe(let channel): table.channels.unsubscribe(webSocket, from: channel, .goodbye)
        case .publish(let event, let speaker):
            do throws(Refusal) {
                // The room judges the member whom the event names, and knows of nobody else at this socket.
                try check(may: .speak, on: event.channel, apartFrom: event.user)
                try table.sender.queue(event, by: speaker, from: session.caller.address)
            } catch {
                throw PusherError("dropped a client event: \(error)")
            }
        }
    }

    private func check(may deed: Sanction.Deed, on channel: ChannelName, apartFrom judged: UserID? = nil)
        throws(Refusal)
    {
        guard context.hub.hasSanctions else { return }
        let home = context.settings.channels.home(of: channel)
        for user in session.identities where user != judged {
            try context.hub.check(that: user, may: deed, in: home)
        }
    }

    func drop(_ channel: ChannelName, because reason: Refusal) {
        guard session.channels.contains(channel) else { return }
        table.channels.unsubscribe(webSocket, from: channel, .goodbye)
        context.refusedFrames.add()
        tell(subscriptionRefused(to: channel, because: reason))
    }

    private func subscriptionRefused(to channel: ChannelName, because reason: Refusal) -> PusherError {
        session.subscriptionRefused(to: channel)
        return PusherError("cannot subscribe to \(channel): \(reason)").refusing(channel, for: reason.cause)
    }

    private func refuse(_ cause: PusherError) {
        let error = session.refused(with: cause, at: webSocket.lastHeard, limits: context.settings.limits)
        context.refusedFrames.add()
        context.log.debug("pusher: refused a frame from socket \(session.id): \(error.message)")
        tell(error)
    }

    private func tell(_ error: PusherError) {
        send(.error(error))
        if let channel = error.channel { send(.subscriptionError(channel, error.message, error.cause)) }
    }

    private func send(_ frame: ServerFrame) { webSocket.send(text: frame.encoded) }
}

extension WebSocket {
    /// Protocol 5 reads the code from an error event, and later ones from the close frame.
    func close(with error: PusherError) {
        if error.code == .unauthorized { hasSaidGoodbye = true }
        send(text: ServerFrame.error(error).encoded)
        close(code: (error.code ?? .reconnect).rawValue, reason: error.message)
    }
}
