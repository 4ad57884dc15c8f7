import Signals

/// An old client in a main namespace that it has no right to. It may be bound for another, which some libraries ask
/// for only once the main one has accepted them. So it is accepted, hears nothing, and is told why if it speaks.
final class Passerby: SocketListener {
    let isAdmitted = false
    private let socket: Socket
    private let reason: Refusal

    init(socket: Socket, keptOutBecause reason: Refusal) {
        self.socket = socket
        self.reason = reason
        socket.accept()
    }

    func received(_ event: SocketEvent, ackID: Int?) { refusedEvent(ackID: ackID, because: reason) }

    func refusedEvent(ackID: Int?, because _: Refusal) {
        guard let ackID else { return socket.refuse(because: reason) }
        socket.acknowledge(ackID, refusing: reason)
    }

    func disconnected() {}
}
