import EngineIO
import JSON
import Signals
import Text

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

    init(limits: AppLimits) { rate = RateLimit(perSecond: limits.messagesPerSecond) }

    var isEmpty: Bool { entered.isEmpty }

    mutating func entered(_ namespace: String, as socket: Socket) { entered.append((namespace, socket)) }

    /// Gives up every socket.
    mutating func ended() -> [Socket] {
        defer { entered = [] }
        return entered.map(\.socket)
    }

    mutating func received(_ packet: SocketPacket, at now: Seconds, _ limits: AppLimits) throws(SessionEnd) -> Action {
        let index = entered.firstIndex { $0.namespace.isExactly(packet.namespace) }
        switch packet.kind {
        case .connect:
            guard index == nil else { throw .violation("a namespace was entered twice") }
            return try connect(packet, at: now, limits)
        case .event:
            guard let index else { throw .violation("an event came before its namespace was entered") }
            return try event(packet, from: entered[index].socket, at: now, limits)
        case .disconnect:
            return index.map { .disconnect(entered.remove(at: $0).socket) } ?? .ignore
        case .ack:
            return .ignore
        case .connectError:
            throw .violation("only the server refuses a connection")
        }
    }

    private mutating func connect(
        _ packet: SocketPacket, at now: Seconds, _ limits: AppLimits
    ) throws(SessionEnd) -> Action {
        guard entered.count < limits.subscriptions else {
            let refusal = Refusal("a connection may enter at most \(limits.subscriptions) namespaces")
            return .refuseConnect(namespace: packet.namespace, refusal)
        }
        switch try read(packet.json.isEmpty ? Bytes("{}") : packet.json, at: now, limits) {
        case .success(let json):
            guard let auth = json.object, packet.ackID == nil else {
                throw .violation("a connect payload is not an object")
            }
            return .connect(namespace: packet.namespace, auth: auth)
        case .failure(let refusal):
            return .refuseConnect(namespace: packet.namespace, refusal)
        }
    }

    private mutating func event(
        _ packet: SocketPacket, from socket: Socket, at now: Seconds, _ limits: AppLimits
    ) throws(SessionEnd) -> Action {
        switch try read(packet.json, at: now, limits) {
        case .success(let json):
            guard let event = SocketEvent(json: json) else {
                throw .violation("an event is not an array that starts with an unreserved name")
            }
            return .deliver(event, to: socket, ackID: packet.ackID)
        case .failure(let refusal):
            return .refuseEvent(from: socket, ackID: packet.ackID, refusal)
        }
    }

    /// Passing a limit costs that packet alone. Malformed JSON, which no client library writes, costs the session.
    private mutating func read(
        _ json: Bytes, at now: Seconds, _ limits: AppLimits
    ) throws(SessionEnd) -> Result<JSONValue, Refusal> {
        guard rate.admits(at: now) else {
            return .failure(Refusal("more than \(limits.messagesPerSecond) messages a second"))
        }
        guard json.count <= limits.payloadSize else {
            return .failure(Refusal("the payload is larger than \(limits.payloadSize) bytes"))
        }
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
