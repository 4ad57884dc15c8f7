import Formats
import Net
import Signals
import Text

/// This gateway's subscribers to one channel.
final class Channel {
    private struct Membership {
        let user: UserID
        let seat: Seat
    }

    let name: ChannelName
    /// The sockets whose subscription has been acknowledged.
    let audience: Audience

    private let hub: any Hub
    private let replay: CacheReplay
    /// On a presence channel, every subscriber, acknowledged or not.
    private var memberships: [ObjectIdentifier: Membership] = [:]
    private var socketsByUser: [UserID: [WebSocket]] = [:]

    init(_ name: ChannelName, context: PusherContext, replay: CacheReplay) {
        (self.name, audience, hub, self.replay) = (name, Audience(context.fanout), context.hub, replay)
    }

    /// Sockets, acknowledged or not.
    var count: Int { max(audience.count, memberships.count) }
    var isEmpty: Bool { count == 0 }

    func sockets(of user: UserID) -> [WebSocket] { socketsByUser[user] ?? [] }

    func frame(for signal: Signal) -> Bytes? { PusherFormat.event(for: signal)?.frame(on: name.text) }

    func add(_ socket: WebSocket) { acknowledge(socket, roster: nil) }

    /// The acknowledgement waits for the hub, so that whoever has it can count on the others seeing them.
    func add(_ socket: WebSocket, as member: Signal, of place: Place) throws(Refusal) {
        let seat = try hub.join(place, as: member) { [weak self] in self?.admit(socket, as: member, of: place) }
        memberships[ObjectIdentifier(socket)] = Membership(user: member.user, seat: seat)
        socketsByUser[member.user, default: []].append(socket)
    }

    func remove(_ socket: WebSocket) {
        audience.remove(socket)
        replay.unsubscribed(socket, from: name)
        guard let membership = memberships.removeValue(forKey: ObjectIdentifier(socket)) else { return }
        socketsByUser[membership.user]?.removeAll { $0 === socket }
        if sockets(of: membership.user).isEmpty { socketsByUser[membership.user] = nil }
        hub.leave(membership.seat)
    }

    private func admit(_ socket: WebSocket, as member: Signal, of place: Place) {
        // With the broker slow or away the roster lacks the joiner, whom clients expect to find in it.
        let isListed = hub.member(member.user, of: place) != nil
        acknowledge(socket, roster: hub.members(of: place) + (isListed ? [] : [member]))
        for frame in (place.room.map(hub.positions) ?? []).compactMap(frame) { socket.send(text: frame) }
    }

    private func acknowledge(_ socket: WebSocket, roster: [Signal]?) {
        socket.send(text: ServerFrame.subscribed(name, roster: roster).encoded)
        audience.add(socket)
        replay.subscribed(socket, to: name)
    }
}
