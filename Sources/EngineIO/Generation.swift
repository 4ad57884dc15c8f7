/// The version of Engine.IO that a client speaks, fixed at its handshake.
package enum Generation: String, CaseIterable, Sendable {
    /// Socket.IO 3 and 4.
    case v4 = "4"
}
