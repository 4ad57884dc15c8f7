import JSON

/// The limits that every door applies to its sockets.
package struct AppLimits: Equatable, Sendable {
    /// Bytes in one signal or event payload.
    package var payloadSize = 65_536
    package var jsonDepth = JSONValue.defaultMaxDepth
    /// Channels, namespaces or topics for one socket.
    package var subscriptions = 1000
    package var messagesPerSecond = 200

    package init() {}
}
