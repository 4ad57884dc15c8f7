import Rooms
import Signals

/// This gateway's sockets in one room, by participant id. It turns out those that another has a better right to.
final class IDHolders: RoomListener {
    private struct Holder {
        let arrival: Arrival
        unowned let socket: ParticipantSocket
    }

    private let room: RoomName
    private let hub: Hub
    private var holders: [UserID: [Holder]] = [:]
    private(set) lazy var handle = hub.open(.door(Arrival.address(of: room)), as: .videosdk, listener: self)

    init(in room: RoomName, hub: Hub) {
        self.room = room
        self.hub = hub
    }

    func add(_ socket: ParticipantSocket, as arrival: Arrival) {
        turnOut(for: arrival)
        holders[arrival.user, default: []].append(Holder(arrival: arrival, socket: socket))
        announce(arrival)
    }

    func remove(_ socket: ParticipantSocket, of user: UserID) {
        holders[user]?.removeAll { $0.socket === socket }
        if holders[user]?.isEmpty == true { holders[user] = nil }
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard case .doorEvent(let event) = event, let arrival = try? Arrival(event) else { return }
        turnOut(for: arrival)
        if let rival = holders[arrival.user]?.first(where: { $0.arrival.displaces(arrival) }) {
            announce(rival.arrival)
        }
    }

    private func turnOut(for arrival: Arrival) {
        let displaced = (holders[arrival.user] ?? []).filter { arrival.displaces($0.arrival) }.map(\.socket)
        for socket in displaced { socket.giveUpID() }
    }

    /// Without the broker no message reaches anyone, so a join need not fail for this.
    private func announce(_ arrival: Arrival) { try? handle.send(arrival.event(in: room), .queued) }
}
