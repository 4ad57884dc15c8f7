import Text

package protocol OpenResponseDelegate: AnyObject {
    /// The client is too far behind. Whatever is written now is the last.
    func responseOverflowed()
    /// Called once, however it ended, and never from within a call on the response or an audience.
    func responseClosed()
}

/// A response whose body goes on until either side closes. It keeps itself and its delegate alive until then.
package final class OpenResponse: Receiver {
    package var delegate: (any OpenResponseDelegate)?

    override init(_ stream: Stream) {
        super.init(stream)
        stream.delegate = self
    }

    package func write(_ bytes: Bytes) { stream.write(bytes) }

    package func close() { stream.close() }
}

extension OpenResponse: StreamDelegate {
    /// It was told that the connection takes no further request.
    func streamReceived(_ bytes: ArraySlice<UInt8>) { stream.abort("it sent more after its request") }

    func streamOverflowed() { delegate?.responseOverflowed() }

    func streamClosed(failure: String?) { delegate.take()?.responseClosed() }
}
