import Signals

/// What an input needs of the topics under the root, beyond what the rooms show.
package protocol SignalTopics: AnyObject {
    /// Those that an input has made, perhaps under an earlier leader, for a walk over many turns.
    func claims(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)>
    /// The position that the broker retains, even if it has ended.
    func lastPosition(of key: RoomUser) -> KnownPosition?
    /// Reports a message that was of no use, in the log and on the errors topic.
    func refuse(_ topic: String, because reason: Refusal)
}

package struct KnownPosition {
    package let location: Signal
    package var isShown: Bool
    /// It ends with its user's presence, also for a gateway that loads it later.
    package var needsMember: Bool

    package init(_ location: Signal, isShown: Bool, needsMember: Bool) {
        self.location = location
        self.isShown = isShown
        self.needsMember = needsMember
    }
}

extension Node: SignalTopics {
    package func claims(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)> {
        occupancy.claims.all(ofInput: name)
    }

    package func lastPosition(of key: RoomUser) -> KnownPosition? { occupancy.positions.last(of: key) }

    package func refuse(_ topic: String, because reason: Refusal) { steps.takeLater { inbound.refuse(topic, reason) } }
}
