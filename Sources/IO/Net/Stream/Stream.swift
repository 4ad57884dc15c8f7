import Text
import Time

/// Only `streamReceived` is called at once; the others wait for the end of the turn, or for a later one.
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

    /// What a stream has from when the kernel takes no more of its bytes until it has taken them all.
    private final class Lag {
        var held = HeldFrames()
        /// What is left of the backlog with which it fell behind. A roster or a burst is no sign of a slow reader.
        var forgiven: Int

        init(forgiving backlog: Int) { forgiven = backlog }
    }

    private static let lingerTime: Seconds = 10
    private static let largestWrite = 256 << 10
    /// After a read that took longer, the stream's next waits behind those of the others.
    private static let costlyRead: Seconds = 0.001
    /// Stopping and starting a waiting reader are system calls, and most waits are shorter than this.
    private static let turnsBeforeStopping: UInt8 = 4

    let network: Network
    let peer: SocketAddress
    var delegate: (any StreamDelegate)?
    var addressTicket: AddressQuota.Ticket?
    private(set) var fanout: Fanout
    private(set) var backlog = Backlog()
    /// The fan-out's notes on it.
    var notedUpTo = 0
    var isAwaitingTurn = false

    private var state = State.open
    private var hasOverflowed = false
    private var peerHasFinished = false
    private var wasCostly = false
    private var isWaitingToRead = false
    /// For how many turns it has been.
    private var turnsWaited: UInt8 = 0
    private let socket: any Transport
    private var lag: Lag?
    private var onCaughtUp: [() -> Void] = []
    private var reader: DescriptorWatcher?
    private var writer: DescriptorWatcher?
    private var lingerTimer: Timer?

    init(socket: any Transport, peer: SocketAddress, network: Network) {
        self.socket = socket
        self.peer = peer
        self.network = network
        fanout = network.fanout
        network.streamOpened()
        reader = socket.watcher(on: network.loop, until: .readable) { self.readInTurn() }
        reader?.start()
    }

    var isOpen: Bool { state == .open }
    var isSecure: Bool { socket.isSecure }
    var backlogSize: Int { backlog.size + (lag?.held.size ?? 0) }
    var isBehind: Bool { lag != nil }

    func write(_ bytes: Bytes) { fanout.send(to: self) { $0 += bytes } }

    func move(to other: Fanout) {
        fanout.setBehind(false, self)
        fanout = other
        notedUpTo = 0
        fanout.setBehind(isBehind, self)
    }

    /// Called once the backlog is written, and never if the stream closes first. It must have a backlog now.
    func whenCaughtUp(_ work: @escaping () -> Void) { if isOpen { onCaughtUp.append(work) } }

    // MARK: Closing

    /// Ends the connection once all that was written has been sent.
    func close() {
        guard state == .open else { return }
        fanout.catchUp(self)
        state = .lingering
        changeHeld { $0 = HeldFrames() }
        announceClosing(failure: nil)
        lingerTimer = Timer(network.loop) { self.abort(nil) }
        lingerTimer?.start(after: Self.lingerTime)
        if backlog.isEmpty { finish() }
    }

    func abort(_ failure: String?) {
        guard state != .closed else { return }
        state = .closed
        announceClosing(failure: failure)
        endLag()
        consumeBacklog(backlog.size)
        reader?.stop()
        writer?.stop()
        reader = nil
        writer = nil
        lingerTimer = nil
        addressTicket = nil
        socket.close()
        network.streamClosed()
    }

    private func finish() {
        if peerHasFinished { abort(nil) } else { socket.finishWriting() }
    }

    private func announceClosing(failure: String?) {
        onCaughtUp = []
        if let delegate = delegate.take() { network.departures.later { delegate.streamClosed(failure: failure) } }
    }

    // MARK: Reading

    func read() {
        switch socket.read(into: &network.readBuffer) {
        case .moved(let count):
            let start = Clock.monotonic
            if state == .open { delegate?.streamReceived(network.readBuffer[..<count]) }
            wasCostly = Clock.monotonic - start > Self.costlyRead
        // A TLS handshake may have been all that held up a write.
        case .wantsRead: if isBehind { watchForRoom() }
        case .wantsWrite: watchForRoom()
        case .failed(let failure): abort(failure)
        case .ended:
            peerHasFinished = true
            reader?.stop()
            if state == .open { close() } else if backlog.isEmpty { finish() }
        }
    }

    private func readInTurn() {
        guard !isWaitingToRead else {
            turnsWaited += 1
            if turnsWaited == Self.turnsBeforeStopping { reader?.stop() }
            return
        }
        guard wasCostly || !network.hasTimeToRead else { return read() }
        isWaitingToRead = true
        (wasCostly ? network.costlyReads : network.reads).later { [self] in
            guard state != .closed else { return }
            if turnsWaited == Self.turnsBeforeStopping { reader?.start() }
            isWaitingToRead = false
            turnsWaited = 0
            read()
        }
    }

    // MARK: Writing

    func enqueue(_ range: Range<Int>, of bytes: SharedBytes) {
        if backlog.isEmpty { network.unsent.track(self) }
        network.unsent.changed(bytes: range.count, memory: backlog.add(range, of: bytes))
        if let lag, backlog.size - lag.forgiven > network.limits.sendQueue { overflow() }
    }

    /// The only way to the socket. True if it should have another turn without waiting for the kernel.
    func writeSome() -> Bool {
        guard !backlog.isEmpty else { return false }
        let (written, offered) = offerToSocket()
        guard state != .closed else { return false }
        consumeBacklog(written)
        if written < offered {
            beginLag()
            return false
        }
        if backlog.isEmpty { caughtUp() }
        return !backlog.isEmpty
    }

    /// Does nothing unless the stream is behind.
    func changeHeld(_ change: (inout HeldFrames) -> Void) {
        guard let lag else { return }
        let before = lag.held.size
        change(&lag.held)
        network.unsent.changed(bytes: lag.held.size - before, memory: lag.held.size - before)
        if lag.held.size > network.limits.sendQueue && isOpen { overflow() }
    }

    private func offerToSocket() -> (written: Int, offered: Int) {
        let bytes = backlog.prefix(Self.largestWrite, gatheredIn: &network.writeBuffer)
        switch socket.write(bytes) {
        case .moved(let count):
            if count < bytes.count { watchForRoom() }
            return (count, bytes.count)
        case .wantsWrite: watchForRoom()
        case .wantsRead: break
        case .ended: abort(nil)
        case .failed(let failure): abort(failure)
        }
        return (0, bytes.count)
    }

    private func beginLag() {
        guard lag == nil else { return }
        fanout.setBehind(true, self)
        lag = Lag(forgiving: backlog.size)
    }

    @discardableResult private func endLag() -> HeldFrames? {
        guard let held = lag?.held else { return nil }
        fanout.setBehind(false, self)
        lag = nil
        network.unsent.changed(bytes: -held.size, memory: -held.size)
        return held
    }

    private func caughtUp() {
        if let held = endLag(), held.size > 0 { fanout.send(to: self, held.lay) }
        if state == .lingering { finish() }
        guard !onCaughtUp.isEmpty else { return }
        onCaughtUp.forEach(network.loop.atEndOfTurn)
        onCaughtUp = []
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

    private func watchForRoom() {
        writer = writer ?? socket.watcher(on: network.loop, until: .writable) { self.roomCame() }
        writer?.start()
    }

    func roomCame() {
        writer?.stop()
        if backlog.isEmpty { read() } else { fanout.awaitTurn(self) }
    }

    private func consumeBacklog(_ count: Int) {
        guard count > 0 else { return }
        network.unsent.changed(bytes: -count, memory: backlog.removeFirst(count))
        if let lag { lag.forgiven = max(lag.forgiven - count, 0) }
        if backlog.isEmpty { network.unsent.forget(self) }
    }
}
