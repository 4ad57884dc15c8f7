import EngineIO
import JSON
import Net
import Signals
import Text
import Time

/// The rules for one client's packets, and the namespaces that it has entered, each with its `Socket`.
struct NamespaceSession<Socket> {
    enum Action {
        case connect(namespace: String, auth: JSONObject)
        case refuseConnect(namespace: String, Refusal)
        case deliver(SocketEvent, to: Socket, ackID: Int?)
        case refuseEvent(from: Socket, ackID: Int?, Refusal)
        case disconnect(Socket)
        case ignore
    }

    /// Nearly always one, for which an array is the smallest table.
    private var entered: [(namespace: String, socket: Socket)] = []
    private var rate: RateLimit
    private var assembler = PacketAssembler()
    private let dialect: Dialect

    init(dialect: Dialect, limits: AppLimits) {
        self.dialect = dialect
        rate = RateLimit(perSecond: limits.messagesPerSecond)
    }

    var sockets: [Socket] { entered.map(\.socket) }

    func hasSocket(where matches: (Socket) -> Bool) -> Bool { entered.contains { matches($0.socket) } }

    mutating func entered(_ namespace: String, as socket: Socket) { entered.append((namespace, socket)) }

    mutating func left(_ namespace: String) { entered.removeAll { $0.namespace.isExactly(namespace) } }

    /// The memory that a packet takes while its attachments are awaited.
    var heldBytes: Int { assembler.heldBytes }

    mutating func charge(messages: Int) { rate.charge(messages) }

    /// Gives up every socket.
    mutating func ended() -> [Socket] {
        defer { entered = [] }
        return sockets
    }

    mutating func received(_ message: EngineMessage, at now: Seconds, _ limits: AppLimits) throws(SessionEnd) -> Action
    {
        guard var whole = try assembler.received(message, limits) else { return .ignore }
        let query = dialect == .old ? whole.packet.namespace.cut(at: "?") : nil
        if let query { whole.packet.namespace = query.before }
        let packet = whole.packet
        let index = entered.firstIndex { $0.namespace.isExactly(packet.namespace) }
        switch packet.kind {
        case .connect:
            // Arduino sketches ask for the namespace that they have already been put in.
            if index != nil, dialect == .old { return .ignore }
            guard index == nil else { throw .violation("a namespace was entered twice") }
            return try connect(packet, token: query.flatMap { FormFields($0.after)["token"] }, at: now, limits)
        case .event:
            guard let index else { throw .violation("an event came before its namespace was entered") }
            return try event(whole, from: entered[index].socket, at: now, limits)
        case .disconnect:
            return index.map { .disconnect(entered.remove(at: $0).socket) } ?? .ignore
        case .ack:
            return .ignore
        case .connectError:
            throw .violation("only the server refuses a connection")
        }
    }

    private mutating func connect(
        _ packet: SocketPacket, token: String?, at now: Seconds, _ limits: AppLimits
    ) throws(SessionEnd) -> Action {
        guard entered.count < limits.subscriptions else {
            let refusal = Refusal("a connection may enter at most \(limits.subscriptions) namespaces")
            return .refuseConnect(namespace: packet.namespace, refusal)
        }
        switch try read(packet.json.isEmpty ? Bytes("{}") : packet.json, at: now, limits) {
        case .success(let json):
            guard var auth = json.object, packet.ackID == nil else {
                throw .violation("a connect payload is not an object")
            }
            if let token { auth["token"] = token.json }
            return .connect(namespace: packet.namespace, auth: auth)
        case .failure(let refusal):
            return .refuseConnect(namespace: packet.namespace, refusal)
        }
    }

    private mutating func event(
        _ whole: PacketAssembler.Whole, from socket: Socket, at now: Seconds, _ limits: AppLimits
    ) throws(SessionEnd) -> Action {
        let ackID = whole.packet.ackID
        if case .failure(let refusal) = whole.attachments { return .refuseEvent(from: socket, ackID: ackID, refusal) }
        switch try read(whole.packet.json, at: now, limits) {
        case .success(let json):
            guard var event = SocketEvent(json: json) else {
                throw .violation("an event is not an array that starts with an unreserved name")
            }
            do {
                event.arguments = try Arguments(event.arguments.values, attachments: whole.attachments.get())
                return .deliver(event, to: socket, ackID: ackID)
            } catch {
                return .refuseEvent(from: socket, ackID: ackID, error)
            }
        case .failure(let refusal):
            return .refuseEvent(from: socket, ackID: ackID, refusal)
        }
    }

    /// Passing a limit costs that packet alone. Malformed JSON, which no client library writes, costs the session.
    private mutating func read(
        _ json: Bytes, at now: Seconds, _ limits: AppLimits
    ) throws(SessionEnd) -> Result<JSONValue, Refusal> {
        guard rate.admits(at: now) else {
            return .failure(Refusal("more than \(limits.messagesPerSecond) messages a second"))
        }
        do { try limits.check(size: json.count) } catch { return .failure(error) }
        do {
            return .success(try JSONValue(parsing: json, maxDepth: limits.jsonDepth))
        } catch {
            switch error {
            case .tooDeep: return .failure(Refusal(error.description))
            case .malformed: throw .violation(error.description)
            }
        }
    }
}

extension NamespaceSession.Action: Equatable where Socket: Equatable {}
