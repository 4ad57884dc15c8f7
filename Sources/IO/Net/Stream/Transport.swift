import Text

/// What came of one read or write.
enum Transfer {
    case moved(Int)
    case wantsRead, wantsWrite
    case ended
    case failed(String)
}

/// What a stream's bytes cross: a socket, or in a test two arrays.
protocol Transport {
    var isSecure: Bool { get }

    func read(into buffer: inout Bytes) -> Transfer
    func write(_ bytes: ArraySlice<UInt8>) -> Transfer
    func finishWriting()
    func close()
    /// Nil if it has no descriptor, and is always ready.
    func watcher(on loop: EventLoop, until readiness: DescriptorWatcher.Readiness, handler: @escaping () -> Void)
        -> DescriptorWatcher?
}

extension Socket: Transport {
    func watcher(on loop: EventLoop, until readiness: DescriptorWatcher.Readiness, handler: @escaping () -> Void)
        -> DescriptorWatcher?
    {
        DescriptorWatcher(
            loop, descriptor: descriptor, until: readiness, for: readiness == .readable ? .requests : .writing,
            handler: handler)
    }
}
