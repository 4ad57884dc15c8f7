import Signals
import Time

extension Node {
    /// When the user's position was taken, by the loop's clock. One with no date counts from when it was last heard.
    package func instant(ofPosition key: RoomUser) -> Seconds? {
        positions.table[key].flatMap { $0.isShown ? $0.datedAt : nil }
    }
}
