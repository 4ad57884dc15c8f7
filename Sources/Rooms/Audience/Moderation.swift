import Signals

/// A room's sanctions, and what they keep from its listeners.
final class Moderation {
    var sanctions: [UserID: Sanction] = [:]
    /// Of banned users. These come back when it is lifted.
    var members: [UserID: SharedSignal] = [:]
    /// Of banned and muted users.
    var positions: [UserID: SharedSignal] = [:]
}
