/// The version of Engine.IO that a client speaks, fixed at its handshake.
package enum Generation: String, CaseIterable, Sendable {
    /// Socket.IO 1.0.
    case v2 = "2"
    /// Socket.IO 1.1 to 2.5.
    case v3 = "3"
    /// Socket.IO 3 and 4.
    case v4 = "4"
}
