/// A way to get the likes on an MQTT topic to subscribers, over WebSockets or event streams.
protocol Peer {
    var name: String { get }
    /// Whether it is something to use instead of Gangway.
    var isRival: Bool { get }
    var handshake: Handshake { get }

    func start(on stage: Stage) throws -> Ports

    /// What the protocol demands in reply to a message that is not a like.
    func reply(to message: UnsafeRawBufferPointer) -> String?
}

extension Peer {
    func reply(to message: UnsafeRawBufferPointer) -> String? { nil }
}

struct Ports {
    let broker: UInt16
    let subscribers: UInt16
    /// Only a gateway has one.
    var admin: UInt16 = 0
    /// The `broker` takes likes over HTTP.
    var takesPosts = false
}
