import Text
import Time

/// Only `streamReceived` is called at once; the others wait for the end of the turn.
protocol StreamDelegate: AnyObject {
    func streamReceived(_ bytes: ArraySlice<UInt8>)
    /// The peer is too far behind. Whatever is written now is the last, and should say why.
    func streamOverflowed()
    /// Called once, when nothing more will be read or can be written. `failure` is nil for an orderly end.
    func streamClosed(failure: String?)
}

/// One connection's bytes. It keeps itself and its delegate alive until it is closed.
final class Stream {
    private enum State {
        case open
        /// Sending what is left, then waiting for the peer to close: closing first could reset away our last words.
        case lingering
        case closed
    }

    private static let lingerTime: Seconds = 10

    let network: Network
    let peer: SocketAddress
    var delegate: (any StreamDelegate)?
    private(set) var fanout: Fanout
    /// This turn's bytes, as ranges of the fan-out's buffer.
    var due = DueRanges()

    private let socket: any Transport
    private var state = State.open
    private var hasOverflowed = false
    private var peerHasFinished = false
    private var backlog = ArraySlice<UInt8>()
    /// Nil unless the stream is behind.
    private var held: HeldFrames?
    private var reader: DescriptorWatcher?
    private var writer: DescriptorWatcher?
    private var lingerTimer: Timer?

    init(socket: any Transport, peer: SocketAddress, network: Network) {
        (self.socket, self.peer, self.network) = (socket, peer, network)
        fanout = network.fanout
        network.streamOpened()
        reader = socket.watcher(on: network.loop, until: .readable) { self.readable() }
        reader?.start()
    }

    var isOpen: Bool { state == .open }
    var isSecure: Bool { socket.isSecure }
    var backlogSize: Int { backlog.count + (held?.size ?? 0) }
    var isBehind: Bool { held != nil }

    func write(_ bytes: Bytes) { fanout.send(to: self) { $0 += bytes } }

    func move(to other: Fanout) {
        fanout.flush(self)
        fanout.setBehind(false, self)
        fanout = other
        fanout.setBehind(isBehind, self)
    }

    /// Ends the connection once all that was written has been sent.
    func close() {
        guard state == .open else { return }
        fanout.flush(self)
        guard state == .open else { return }
        state = .lingering
        takeHeld()
        announceClosing(failure: nil)
        lingerTimer = Timer(network.loop) { self.abort(nil) }
        lingerTimer?.start(after: Self.lingerTime)
        if backlog.isEmpty { finish() }
    }

    func abort(_ failure: String?) {
        guard state != .closed else { return }
        state = .closed
        announceClosing(failure: failure)
        takeHeld()
        consumeBacklog(backlog.count)
        reader?.stop()
        writer?.stop()
        (reader, writer, lingerTimer) = (nil, nil, nil)
        socket.close()
        network.streamClosed()
    }

    /// The only way to the socket: a turn's bytes in one write.
    func transmit(_ bytes: ArraySlice<UInt8>) {
        guard state == .open else { return }
        let wasBehind = !backlog.isEmpty
        let rest = wasBehind ? bytes : bytes.dropFirst(writeToSocket(bytes))
        guard !rest.isEmpty, state == .open else { return }
        if !isBehind {
            fanout.setBehind(true, self)
            held = HeldFrames()
        }
        backlog += rest
        network.backlog(of: self, changedBy: rest.count)
        // One large message, such as a roster, is no sign of a slow reader.
        if wasBehind && backlog.count > network.limits.sendQueue { overflow() }
    }

    /// Does nothing unless the stream is behind.
    func changeHeld(_ change: (inout HeldFrames) -> Void) {
        guard var frames = held.take() else { return }
        let before = frames.size
        change(&frames)
        held = frames
        if frames.size != before { network.backlog(of: self, changedBy: frames.size - before) }
        // Judged apart from the backlog, which the one turn that put the stream behind may have filled.
        if frames.size > network.limits.sendQueue && isOpen { overflow() }
    }

    @discardableResult private func takeHeld() -> HeldFrames? {
        guard let frames = held else { return nil }
        fanout.setBehind(false, self)
        held = nil
        network.backlog(of: self, changedBy: -frames.size)
        return frames
    }

    private func overflow() {
        guard !hasOverflowed else { return }
        hasOverflowed = true
        network.slowReaders.add()
        network.log.warning("disconnected \(peer), which left more than limits.send_queue unread")
        network.loop.atEndOfTurn {
            self.delegate?.streamOverflowed()
            self.close()
        }
    }

    func readable() {
        switch socket.read(into: &network.readBuffer) {
        case .moved(let count): if state == .open { delegate?.streamReceived(network.readBuffer[..<count]) }
        // A TLS handshake may have been all that held up a write.
        case .wantsRead: if !backlog.isEmpty { watchForRoom() }
        case .wantsWrite: watchForRoom()
        case .failed(let failure): abort(failure)
        case .ended:
            peerHasFinished = true
            reader?.stop()
            if state == .open { close() } else if backlog.isEmpty { finish() }
        }
    }

    private func writable() {
        writer?.stop()
        guard !backlog.isEmpty else { return readable() }
        consumeBacklog(writeToSocket(backlog))
        guard backlog.isEmpty else { return }
        if let frames = takeHeld(), frames.size > 0 { fanout.send(to: self, frames.lay) }
        if state == .lingering { finish() }
    }

    private func writeToSocket(_ bytes: ArraySlice<UInt8>) -> Int {
        switch socket.write(bytes) {
        case .moved(let count):
            if count < bytes.count { watchForRoom() }
            return count
        case .wantsWrite: watchForRoom()
        case .wantsRead: break
        case .ended: abort(nil)
        case .failed(let failure): abort(failure)
        }
        return 0
    }

    private func watchForRoom() {
        writer =
            writer
            ?? socket.watcher(on: network.loop, until: .writable) { self.writable() }
        writer?.start()
    }

    private func consumeBacklog(_ count: Int) {
        guard count > 0 else { return }
        backlog.removeFirst(count)
        // A slice pins all that was ever in it.
        if backlog.startIndex > backlog.count { backlog = Bytes(backlog)[...] }
        network.backlog(of: self, changedBy: -count)
    }

    private func finish() {
        if peerHasFinished { abort(nil) } else { socket.finishWriting() }
    }

    private func announceClosing(failure: String?) {
        guard let delegate else { return }
        self.delegate = nil
        network.loop.atEndOfTurn { delegate.streamClosed(failure: failure) }
    }
}
