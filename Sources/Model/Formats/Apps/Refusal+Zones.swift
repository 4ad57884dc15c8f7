import Signals

extension Refusal {
    /// `name` is what the door calls the event that tells of a crossing.
    package static func forgedZone(_ name: String) -> Refusal {
        Refusal("in a room with zones, only the gateway sends \(name)")
    }
}
