/// Which signals the apps of one door may exchange with one room.
package struct SignalPolicy: Equatable, Sendable {
    package var send = Set(Signal.Kind.allCases)
    package var receive = Set(Signal.Kind.allCases)

    package init() {}
}

extension Refusal {
    package static func notAmongSend(_ kind: Signal.Kind, _ room: RoomName) -> Refusal {
        Refusal("\(kind) is not in the send list of the room \(room)")
    }
}
