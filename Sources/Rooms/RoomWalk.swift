import Containers
import Signals

/// The members and then the positions that a handle shows, each as it is when it is taken. A copy goes on by itself
/// from the same place, so many readers can share a beginning.
package struct RoomWalk: IteratorProtocol {
    let roomView: RoomView
    var members: KeyWalk<UserID>
    var positions: KeyWalk<UserID>

    package mutating func next() -> Signal? {
        let state = roomView.state
        // The count is zero when members or positions are hidden from this view, which saves walking keys that would
        // all be skipped.
        while state.memberCount > 0, let user = members.next() {
            if let member = state.member(user) { return member }
        }
        while state.positionCount > 0, let user = positions.next() {
            if let position = state.position(of: user) { return position }
        }
        return nil
    }
}
