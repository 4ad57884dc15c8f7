import Glibc
import Net

/// A handle's socket, as the loop sees it.
final class MQTTWire {
    let handle: MQTTHandle
    let address: SocketAddress
    private let descriptor: Int32
    private let reader: DescriptorWatcher
    private let writer: DescriptorWatcher
    private var isWatchingForRoom = false

    init(
        _ handle: MQTTHandle, to address: SocketAddress, keepalive: Int, loop: EventLoop,
        onReadable: @escaping () -> Void, onWritable: @escaping () -> Void
    ) throws(MQTTHandle.Failure) {
        descriptor = try handle.connect(to: address, keepalive: keepalive)
        self.handle = handle
        self.address = address
        reader = DescriptorWatcher(loop, descriptor: descriptor, until: .readable, for: .broker, handler: onReadable)
        writer = DescriptorWatcher(loop, descriptor: descriptor, until: .writable, for: .broker, handler: onWritable)
        reader.start()
        watchForRoom()
    }

    deinit {
        reader.stop()
        writer.stop()
        close(descriptor)
    }

    var isCorked = false {
        didSet { if isCorked != oldValue { descriptor.setTCPOption(TCP_CORK, to: isCorked) } }
    }

    /// In a TLS handshake the library takes a dead socket for one that is not ready yet.
    var handshakeFailure: String? {
        guard handle.isHandshaking else { return nil }
        var byte: UInt8 = 0
        let count = recv(descriptor, &byte, 1, Int32(MSG_PEEK))
        if count == 0 { return MQTTHandle.unfinishedHandshake }
        guard count < 0, case let code = errno, code != EAGAIN else { return nil }
        return code == ECONNRESET ? MQTTHandle.unfinishedHandshake : String(cString: strerror(code))
    }

    func pauseReading(_ isPaused: Bool) { if isPaused { reader.stop() } else { reader.start() } }

    /// While it is set nothing is written, since any write would send the acknowledgements that the library has queued.
    var isHolding = false
    /// The socket did not take all of the last write.
    var isStuck = false

    /// Any call into the library may have queued a packet.
    func watchForRoom() {
        guard (handle.wantsWrite && !isHolding) != isWatchingForRoom else { return }
        isWatchingForRoom.toggle()
        if isWatchingForRoom { writer.start() } else { writer.stop() }
    }

    /// Set while our PUBACK for the last packet read will carry TCP's ACK too.
    var hasAnswered = false

    func finishReading() {
        isCorked = false
        // A broker without set_tcp_nodelay holds its next packet for this ACK, which would be delayed by 40 ms.
        if !hasAnswered { descriptor.setTCPOption(TCP_QUICKACK, to: true) }
        hasAnswered = false
        watchForRoom()
    }
}
