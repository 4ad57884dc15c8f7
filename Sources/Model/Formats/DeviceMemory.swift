import JSON
import Signals

/// What a format may need to know of a device's earlier messages.
package protocol DeviceMemory: AnyObject {
    /// It outlasts a restart and a change of leader.
    subscript(noteOn user: UserID) -> JSONValue? { get set }

    func lastPosition(of user: UserID, in context: FormatContext) -> Position?
}
