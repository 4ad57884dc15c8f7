import Crypto
import EngineIO
import JSON
import Signals
import Text

/// One client in one namespace.
package struct Socket {
    /// Public, unlike the session's id. Its 88 random bits fit in a string that needs no allocation.
    package let id = randomBytes(11).base64URL
    package let namespace: String
    let engine: EngineSocket

    /// Answers the client's request to connect.
    package func accept() { send(.connect, (["sid": id] as JSONObject).json) }

    package func emit(_ event: SocketEvent) { send(.event, event.json) }

    package func acknowledge(_ ackID: Int, with arguments: [JSONValue]) {
        send(.ack, .array(arguments), ackID: ackID)
    }

    func refuse(because reason: Refusal) { send(.connectError, (["message": reason.description] as JSONObject).json) }

    private func send(_ kind: SocketPacket.Kind, _ json: JSONValue, ackID: Int? = nil) {
        engine.send(SocketPacket.message(kind, in: namespace, ackID: ackID, json, for: engine.generation))
    }
}

/// What is built on Socket.IO.
package protocol SocketApplication: AnyObject {
    /// A client asks to enter a namespace. Throw, or call `accept` on the socket, now or later.
    func connect(_ socket: Socket, auth: JSONObject) throws(Refusal) -> any SocketListener
}

package protocol SocketListener: AnyObject {
    func received(_ event: SocketEvent, ackID: Int?)
    /// An event passed a limit, and was not read.
    func refusedEvent(ackID: Int?, because reason: Refusal)
    func disconnected()
}

extension SocketPacket {
    /// Everything that a client is sent is encoded here.
    static func message(
        _ kind: Kind, in namespace: String, ackID: Int? = nil, _ json: JSONValue, for generation: Generation
    ) -> EngineMessage {
        switch generation {
        case .v2, .v3, .v4:
            .text(SocketPacket(kind: kind, namespace: namespace, ackID: ackID, json: json.encoded()).encoded)
        }
    }
}
