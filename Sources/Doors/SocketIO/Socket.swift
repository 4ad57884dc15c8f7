import Crypto
import EngineIO
import JSON
import Signals
import Text
import Time

/// One client in one namespace.
package struct Socket {
    /// Public, unlike the session's id. Its 88 random bits fit in a string that needs no allocation.
    package let id = randomBytes(11).base64URL
    package let namespace: String
    let engine: EngineSocket

    var dialect: Dialect { Dialect(engine.generation) }

    /// Answers the client's request to connect.
    package func accept() { send(.connect, dialect.acceptance(of: id)) }

    package func emit(_ event: SocketEvent) { send(.event, event.json, event.arguments.attachments) }

    package func acknowledge(_ ackID: Int, with arguments: Arguments) {
        send(.ack, .array(arguments.values), arguments.attachments, ackID: ackID)
    }

    /// `value` is JSON in ASCII, which suits every dialect.
    func acknowledge(_ ackID: Int, withEncoded value: Bytes) {
        let json = Bytes("[") + value + Bytes("]")
        engine.send(
            .text(SocketPacket(kind: .ack, attachmentCount: 0, namespace: namespace, ackID: ackID, json: json).encoded))
    }

    func acknowledge(_ ackID: Int, refusing reason: Refusal) {
        acknowledge(ackID, with: Arguments([.object(["error": reason.description])]))
    }

    func refuse(because reason: Refusal) { send(.connectError, dialect.refusal(reason)) }

    /// No client comes back from this by itself. The packet has no place for a reason, so an event goes before it.
    func expel(because reason: Refusal) {
        let code = reason.cause.rawValue
        send(
            .event,
            .array([
                .string(code), .object(["reason": reason.description, "code": reason.cause == .ended ? code : nil]),
            ]))
        send(.disconnect, nil)
    }

    private func send(_ kind: SocketPacket.Kind, _ json: JSONValue?, _ attachments: [Bytes] = [], ackID: Int? = nil) {
        engine.send(dialect.message(kind, in: namespace, ackID: ackID, json, attachments: attachments.count))
        for attachment in attachments { engine.send(.binary(attachment)) }
    }
}

/// What is built on Socket.IO.
package protocol SocketApplication: AnyObject {
    /// Decide it, now or later.
    func consider(_ request: EntryRequest)
}

package protocol SocketListener: AnyObject {
    /// Whether the socket gives its client a right to stay connected.
    var isAdmitted: Bool { get }
    /// When that right ends, on the loop's clock.
    var accessEnd: Seconds { get }
    func received(_ event: SocketEvent, ackID: Int?)
    /// How many more messages the event counts for, by the work that it causes.
    func surcharge(for event: SocketEvent) -> Int
    /// An event passed a limit, and was not read.
    func refusedEvent(ackID: Int?, because reason: Refusal)
    func disconnected()
}

extension SocketListener {
    package var accessEnd: Seconds { .infinity }

    package func surcharge(for event: SocketEvent) -> Int { 0 }
}
