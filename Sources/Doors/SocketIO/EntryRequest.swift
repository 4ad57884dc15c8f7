import Doors
import JSON
import Signals

/// A client's wish to enter a namespace. It stands in for the socket's listener while a token is being checked.
package final class EntryRequest: SocketListener {
    package let socket: Socket
    package let auth: JSONObject
    package let isAdmitted = false
    let caller: Caller
    /// An old client is put in the main namespace whether it wants to be there or not.
    let isUnasked: Bool
    private var onDecision: ((Result<any SocketListener, Refusal>) -> Void)?

    init(
        _ socket: Socket, auth: JSONObject, from caller: Caller, isUnasked: Bool,
        onDecision: @escaping (Result<any SocketListener, Refusal>) -> Void
    ) {
        self.socket = socket
        self.auth = auth
        self.caller = caller
        self.isUnasked = isUnasked
        self.onDecision = onDecision
    }

    var isWaiting: Bool { onDecision != nil }

    /// `admit` gives the socket's listener, which calls `accept` on it, now or later. It is not run if the client has left.
    package func decide(_ admit: () throws(Refusal) -> any SocketListener) {
        onDecision.take()?(Result(catching: admit))
    }

    package func received(_ event: SocketEvent, ackID: Int?) {
        refusedEvent(ackID: ackID, because: Refusal("the socket is not in the room"))
    }

    package func refusedEvent(ackID: Int?, because reason: Refusal) {
        if let ackID { socket.acknowledge(ackID, refusing: reason) }
    }

    package func disconnected() { onDecision = nil }
}
