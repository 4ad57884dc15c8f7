import Signals

/// For showing an operator.
extension MQTTBridge {
    package var rooms: [RoomName] { node.context.rooms.rooms }

    package var gateways: [(run: String, leads: Bool, isThis: Bool)] {
        let runs = node.context.runs
        return runs.online.map { [leader = runs.leader] in ($0.description, $0 == leader, $0 == runs.own) }
    }

    package func topic(of signal: Signal, in room: RoomName) -> String {
        node.context.topics.signal(signal.kind, room, signal.user)
    }
}
