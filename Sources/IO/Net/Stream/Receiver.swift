import Containers

/// A connection that stays open to be sent messages: a WebSocket or an event stream.
package class Receiver: HashableByIdentity {
    let stream: Stream

    init(_ stream: Stream) { self.stream = stream }

    package final var isOpen: Bool { stream.isOpen }
}

/// A client that can be sent much at its own pace.
package protocol PacedReader: AnyObject {
    /// Bytes that it has yet to take, beyond what the kernel holds for it.
    var backlogSize: Int { get }
    /// Past this it would be disconnected.
    var backlogLimit: Int { get }
    /// Ask only while it has a backlog. It is never called if the client goes first.
    func whenCaughtUp(_ work: @escaping () -> Void)
}

extension Receiver: PacedReader {
    package final var backlogSize: Int { stream.backlogSize }
    package final var backlogLimit: Int { stream.network.limits.sendQueue }

    package final func whenCaughtUp(_ work: @escaping () -> Void) { stream.whenCaughtUp(work) }
}
