import Text

/// A message's place in a session that a broker keeps. It is the same each time that the message is delivered.
package struct MessageNumber: Equatable, Sendable, CustomStringConvertible {
    /// It names the session, and is made afresh whenever the broker has lost that.
    package let epoch: String
    package let count: Int

    package init(epoch: String, count: Int) {
        self.epoch = epoch
        self.count = count
    }

    package init?(_ text: String) {
        guard let (epoch, digits) = text.cut(at: "."), let count = Int(digits) else { return nil }
        self.init(epoch: epoch, count: count)
    }

    package var description: String { "\(epoch).\(count)" }

    /// The messages of two sessions have no order.
    package func isAfter(_ other: MessageNumber) -> Bool { epoch == other.epoch && count > other.count }

    /// Whether a message with that number is this one, or came before it.
    package func includes(_ other: MessageNumber) -> Bool { epoch == other.epoch && count >= other.count }
}
