import Doors
import EngineIO
import JSON
import Signals
import Time

/// Carries out one client's `NamespaceSession`.
final class SocketClient: EngineListener {
    private let engine: EngineSocket
    private let server: SocketServer
    /// Stands in for the connect payload's token, which not every client can send.
    private let queryToken: String?
    private let caller: Caller
    private var session: NamespaceSession<any SocketListener>

    init(engine: EngineSocket, queryToken: String?, from caller: Caller, server: SocketServer) {
        self.engine = engine
        self.queryToken = queryToken
        self.caller = caller
        self.server = server
        session = NamespaceSession(dialect: Dialect(engine.generation), limits: server.settings.limits)
        scheduleExpiry()
    }

    var reasonForExpiry: SessionEnd {
        session.hasSocket(where: \.isAdmitted) ? .accessEnded : .violation("the session was not put to use in time")
    }

    func began() {
        if Dialect(engine.generation) == .old { enter(SocketPacket.mainNamespace, auth: JSONObject(), isUnasked: true) }
    }

    func received(_ message: EngineMessage) {
        do throws(SessionEnd) {
            perform(try session.received(message, at: server.loop.now, server.settings.limits))
            engine.holdPartialInput(session.heldBytes)
        } catch {
            engine.close(error)
        }
    }

    var hasLostItsPlace: Bool { session.hasSocket { ($0 as? Attendee)?.isStillAllowed == false } }

    /// The application has put it out of a namespace, which it may ask for again.
    func putOut(of namespace: String) {
        session.left(namespace)
        scheduleExpiry()
    }

    func ended() {
        for listener in session.ended() { listener.disconnected() }
    }

    private func perform(_ action: NamespaceSession<any SocketListener>.Action) {
        switch action {
        case .connect(let namespace, let auth): enter(namespace, auth: auth, isUnasked: false)
        case .refuseConnect(let namespace, let reason):
            Socket(namespace: namespace, engine: engine).refuse(because: reason)
        case .deliver(let event, let listener, let ackID):
            session.charge(messages: listener.surcharge(for: event))
            listener.received(event, ackID: ackID)
        case .refuseEvent(let listener, let ackID, let reason): listener.refusedEvent(ackID: ackID, because: reason)
        case .disconnect(let listener):
            listener.disconnected()
            scheduleExpiry()
        case .ignore: break
        }
    }

    private func enter(_ namespace: String, auth: JSONObject, isUnasked: Bool) {
        let socket = Socket(namespace: namespace, engine: engine)
        var auth = auth
        if auth["token"] == nil { auth["token"] = queryToken?.json }
        let request = EntryRequest(socket, auth: auth, from: caller, isUnasked: isUnasked) { [self] decision in
            session.left(namespace)
            switch decision {
            case .success(let listener):
                session.entered(namespace, as: listener)
                scheduleExpiry()
            case .failure(let reason): socket.refuse(because: reason)
            }
        }
        session.entered(namespace, as: request)
        server.application.consider(request)
    }

    /// Outside every namespace a client has shown no right to stay. When one of its tokens expires the whole session
    /// ends, since that alone makes a client come back by itself.
    private func scheduleExpiry() {
        let firstEnd = session.sockets.filter(\.isAdmitted).map(\.accessEnd).min()
        engine.expiry = firstEnd ?? server.loop.now + server.settings.connectTimeout
    }
}
