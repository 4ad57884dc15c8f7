import EngineIO
import JSON
import Signals

/// Carries out one client's `NamespaceSession`.
final class SocketClient: EngineListener {
    private let engine: EngineSocket
    private let server: SocketServer
    /// Stands in for the connect payload's token, which not every client can send.
    private let queryToken: String?
    private var session: NamespaceSession<any SocketListener>

    init(engine: EngineSocket, queryToken: String?, server: SocketServer) {
        (self.engine, self.queryToken, self.server) = (engine, queryToken, server)
        session = NamespaceSession(dialect: Dialect(engine.generation), limits: server.settings.limits)
        limitIdleness()
    }

    func began() {
        if Dialect(engine.generation) == .old {
            enter(SocketPacket.mainNamespace, auth: JSONObject(), by: server.application.connectUnasked)
        }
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
        limitIdleness()
    }

    func ended() {
        for listener in session.ended() { listener.disconnected() }
    }

    private func perform(_ action: NamespaceSession<any SocketListener>.Action) {
        switch action {
        case .connect(let namespace, let auth): enter(namespace, auth: auth, by: server.application.connect)
        case .refuseConnect(let namespace, let reason):
            Socket(namespace: namespace, engine: engine).refuse(because: reason)
        case .deliver(let event, let listener, let ackID):
            session.charge(messages: listener.surcharge(for: event))
            listener.received(event, ackID: ackID)
        case .refuseEvent(let listener, let ackID, let reason): listener.refusedEvent(ackID: ackID, because: reason)
        case .disconnect(let listener):
            listener.disconnected()
            limitIdleness()
        case .ignore: break
        }
    }

    private func enter(
        _ namespace: String, auth: JSONObject, by connect: (Socket, JSONObject) throws(Refusal) -> any SocketListener
    ) {
        let socket = Socket(namespace: namespace, engine: engine)
        var auth = auth
        if auth["token"] == nil { auth["token"] = queryToken?.json }
        do {
            session.entered(namespace, as: try connect(socket, auth))
            limitIdleness()
        } catch {
            socket.refuse(because: error)
        }
    }

    /// Outside every namespace a client has shown no right to stay.
    private func limitIdleness() {
        engine.expiry =
            session.hasSocket(where: \.isAdmitted) ? .infinity : server.loop.now + server.settings.connectTimeout
    }
}
