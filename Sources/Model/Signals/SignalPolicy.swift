/// Which signals the apps of one door may exchange with one room.
package struct SignalPolicy: Hashable, Sendable {
    package static let everything = SignalPolicy()

    package var send = Set(Signal.Kind.allCases)
    package var receive = Set(Signal.Kind.allCases)

    package init() {}

    /// What both allow.
    package func narrowed(by other: Self) -> Self {
        var both = self
        both.send.formIntersection(other.send)
        both.receive.formIntersection(other.receive)
        return both
    }

    package func checkSending(_ kind: Signal.Kind, in room: RoomName) throws(Refusal) {
        guard !send.contains(kind) else { return }
        throw Refusal("\(kind) is not in the send list of the room \(room)", cause: .forbidden)
    }
}

extension RoomCatalog<SignalPolicy> {
    /// For each room, what both allow.
    package func narrowed(by other: Self) -> Self {
        func both(_ first: SignalPolicy?, _ second: SignalPolicy?) -> SignalPolicy? {
            guard let first, let second else { return first ?? second }
            return first.narrowed(by: second)
        }
        var result = Self(template: both(template, other.template))
        for room in Set(named.keys).union(other.named.keys) { result.add(both(self[room], other[room]), for: room) }
        return result
    }
}
