import Crypto
import Text
import Time

package protocol WebSocketDelegate: AnyObject {
    /// `text` is valid UTF-8.
    func webSocket(_ socket: WebSocket, receivedText text: Bytes)
    func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes)
    /// Called once, however it ended, and never from within a call on the socket or an audience.
    func webSocketClosed(_ socket: WebSocket)
}

/// An open WebSocket. It answers pings and closes, and keeps itself and its delegate alive until it is closed.
package final class WebSocket: Receiver {
    package var delegate: (any WebSocketDelegate)?
    /// The close code for a peer that does not keep up with what it is sent.
    package var slowReaderCode = 1008
    /// Its peer closed it with a close frame, or was sent away for good.
    package var hasSaidGoodbye = false
    /// When the peer last sent anything, pings and pongs included, on the loop's clock.
    package private(set) var lastHeard: Seconds

    private let isClient: Bool
    private var reader: WebSocketReader?

    init(_ stream: Stream, isClient: Bool) {
        self.isClient = isClient
        lastHeard = stream.network.loop.now
        super.init(stream)
        stream.delegate = self
    }

    /// Sending on a closed socket does nothing.
    package func send(text: Bytes) { send(.text, text) }

    package func send(binary: Bytes) { send(.binary, binary) }

    package func ping() { send(.ping, []) }

    package func close(code: Int, reason: String = "") {
        send(.close, WebSocketFrame.closePayload(code: code, reason: reason))
        stream.close()
    }

    private func send(_ opcode: WebSocketFrame.Opcode, _ payload: Bytes) {
        stream.fanout.send(to: stream) {
            WebSocketFrame.lay(opcode, payload, mask: isClient ? randomBytes(4) : nil, in: &$0)
        }
    }

    private func act(on event: WebSocketReader.Event) {
        switch event {
        case .text(let text): delegate?.webSocket(self, receivedText: text)
        case .binary(let bytes): delegate?.webSocket(self, receivedBinary: bytes)
        case .ping(let payload): send(.pong, payload)
        case .pong: break
        case .closed(let code):
            hasSaidGoodbye = true
            close(code: code ?? 1000)
        case .violated(1009): close(code: 1009, reason: "a message may have \(stream.network.limits.messageSize) bytes")
        case .violated(let code): close(code: code, reason: code == 1007 ? "text must be UTF-8" : "malformed frame")
        }
    }
}

extension WebSocket: StreamDelegate {
    func streamReceived(_ bytes: ArraySlice<UInt8>) {
        guard stream.isOpen else { return }
        let network = stream.network
        lastHeard = network.loop.now
        let reader = self.reader ?? (isClient ? nil : network.spareReader.take()) ?? WebSocketReader(isClient: isClient)
        let events = reader.read(bytes, maxMessageSize: network.limits.messageSize)
        if reader.isBetweenMessages && !isClient {
            self.reader = nil
            network.spareReader = reader
        } else {
            self.reader = reader
        }
        network.partialInput.set(self.reader?.heldBytes ?? 0, for: self)
        for event in events where stream.isOpen { act(on: event) }
    }

    func streamOverflowed() { close(code: slowReaderCode, reason: "too slow: the send queue is full") }

    func streamClosed(failure: String?) {
        reader = nil
        stream.network.partialInput.set(0, for: self)
        delegate.take()?.webSocketClosed(self)
    }
}

extension WebSocket: PartialInputHolder {
    package func dropPartialInput(because reason: String) {
        reader = nil
        close(code: 1013, reason: reason)
    }
}
