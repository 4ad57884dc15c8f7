import MQTT

/// A message on one of the tables' topics, as the backend heard it.
package struct TableMessage {
    package enum Writer: Sendable {
        /// It is the echo of one of our own writes.
        case thisRun
        case anotherRun
        /// Anyone who is no gateway, such as an operator with `mosquitto_pub`.
        case person
        /// It was replayed, so it may be anyone's, and of any age.
        case unknown
    }

    /// Its topic is below the root.
    package let content: Publication
    package let writer: Writer

    /// It puts back what the broker had lost.
    package var isRestoring: Bool { WriteHistory.Mark(of: self) != nil }

    package init(_ content: Publication, by writer: Writer) {
        self.content = content
        self.writer = writer
    }
}

/// The stages in which a gateway reads again all that it hears.
package enum LoadStage: Sendable {
    case started
    /// With `isWhole`, no retained message seems to have been left out, and with `isProved` surely none was.
    case ended(isWhole: Bool, isProved: Bool = false)
    /// What it did not bring is not on the broker. `hadGap` says that live messages were missed before it.
    case settled(hadGap: Bool)
}
