import Text

extension Hub {
    /// The key under which a signal may take the place of an earlier one that an app has yet to be sent. Only a
    /// position in a crowded room has one.
    package func replacementKey(for signal: Signal, in room: RoomName) -> ExactText? {
        signal.position != nil && isCrowded(room) ? ExactText(signal.user.text) : nil
    }

    /// The key of a waiting position that must not follow this signal: a leaving, the end of a position, or a
    /// position in a room that is no longer crowded.
    package func withdrawnKey(by signal: Signal, in room: RoomName) -> ExactText? {
        guard signal.kind == .location || signal.body == .presence(online: false) else { return nil }
        return replacementKey(for: signal, in: room) == nil ? ExactText(signal.user.text) : nil
    }
}
