import Net
import Signals

/// The hub as one door may see it: each room's `send` and `receive` lists are applied here, once for every door.
final class DoorView: HubListener {
    private struct Visitor: Hashable {
        let room: RoomName
        let user: UserID
    }

    /// What the door may hear goes on through this.
    let crowds: CrowdFilter
    var policies = RoomCatalog<SignalPolicy>() {
        didSet {
            pinned = Set(
                rooms().flatMap { room in
                    tracksPins(in: room) ? whole.positions(in: room).map { Visitor(room: room, user: $0.user) } : []
                })
        }
    }

    let whole: any Hub
    private let door: Door
    private let loop: EventLoop
    private let rooms: () -> [RoomName]
    /// Sockets that may not send presence, and so hold no claim. Their numbers are negative.
    private var unclaimedSeats: [Seat: Visitor] = [:]
    private var unclaimedCounts: [Visitor: Int] = [:]
    private var lastUnclaimed = 0
    /// Who has a position, in rooms where apps see positions but not the leaving that ends them.
    private var pinned: Set<Visitor> = []

    init(_ door: Door, of hub: any Hub, loop: EventLoop, rooms: @escaping () -> [RoomName]) {
        (self.door, whole, self.loop, self.rooms) = (door, hub, loop, rooms)
        crowds = CrowdFilter(loop)
    }

    func hear(_ event: HubEvent) {
        switch event {
        case .signal(let signal, let room, _):
            guard receives(signal.kind, in: .room(room)) else { return }
            if signal.kind == .location && tracksPins(in: room) {
                let visitor = Visitor(room: room, user: signal.user)
                if signal.position == nil { pinned.remove(visitor) } else { pinned.insert(visitor) }
            }
        case .presence(let member, .room(let room)) where !receives(.presence, in: .room(room)):
            guard member.body == .presence(online: false), pinned.remove(Visitor(room: room, user: member.user)) != nil
            else { return }
            return crowds.hear(.signal(Signal(.location(nil), user: member.user), room: room, except: nil))
        case .presence, .doorEvent, .record, .tallyChanged, .leadership: break
        }
        crowds.hear(event)
    }

    private func receives(_ kind: Signal.Kind, in place: Place) -> Bool {
        place.room.map { allows(receiving: kind, in: $0) } ?? true
    }

    private func tracksPins(in room: RoomName) -> Bool {
        !receives(.presence, in: .room(room)) && receives(.location, in: .room(room))
    }
}

extension DoorView: Hub {
    func allows(sending kind: Signal.Kind, in room: RoomName) -> Bool { policies[room]?.send.contains(kind) ?? true }

    func allows(receiving kind: Signal.Kind, in room: RoomName) -> Bool {
        policies[room]?.receive.contains(kind) ?? true
    }

    func checkLimits(for signal: Signal, in room: RoomName) throws(Refusal) {
        guard allows(sending: signal.kind, in: room) else { throw .notAmongSend(signal.kind, room) }
        try whole.checkLimits(for: signal, in: room)
    }

    func publish(_ signal: Signal, in room: RoomName, except socket: String?, _ delivery: Delivery) {
        if allows(sending: signal.kind, in: room) { return whole.publish(signal, in: room, except: socket, delivery) }
        if case .confirmed(let answer) = delivery {
            loop.atEndOfTurn { answer(.failure(.notAmongSend(signal.kind, room))) }
        }
    }

    func join(_ place: Place, as member: Signal, admitted: @escaping () -> Void) throws(Refusal) -> Seat {
        guard let room = place.room, !allows(sending: .presence, in: room) else {
            return try whole.join(place, as: member, admitted: admitted)
        }
        lastUnclaimed -= 1
        let (seat, visitor) = (Seat(number: lastUnclaimed), Visitor(room: room, user: member.user))
        unclaimedSeats[seat] = visitor
        unclaimedCounts[visitor, default: 0] += 1
        loop.atEndOfTurn { if self.unclaimedSeats[seat] != nil { admitted() } }
        return seat
    }

    func leave(_ seat: Seat) {
        guard let visitor = unclaimedSeats.removeValue(forKey: seat) else { return whole.leave(seat) }
        unclaimedCounts[visitor] = unclaimedCounts[visitor].flatMap { $0 > 1 ? $0 - 1 : nil }
        // With no claim to go, nothing else would end the position that this socket sent.
        guard unclaimedCounts[visitor] == nil, whole.member(visitor.user, of: .room(visitor.room)) == nil,
            whole.position(of: visitor.user, in: visitor.room)?.via == door.rawValue
        else { return }
        whole.publish(Signal(.location(nil), user: visitor.user), in: visitor.room, except: nil, .queued)
    }

    func members(of place: Place) -> [Signal] { receives(.presence, in: place) ? whole.members(of: place) : [] }
    func memberCount(of place: Place) -> Int { receives(.presence, in: place) ? whole.memberCount(of: place) : 0 }
    func member(_ user: UserID, of place: Place) -> Signal? {
        receives(.presence, in: place) ? whole.member(user, of: place) : nil
    }
    func positions(in room: RoomName) -> [Signal] {
        receives(.location, in: .room(room)) ? whole.positions(in: room) : []
    }
    func position(of user: UserID, in room: RoomName) -> Signal? {
        receives(.location, in: .room(room)) ? whole.position(of: user, in: room) : nil
    }

    func publish(_ event: DoorEvent, _ delivery: Delivery) { whole.publish(event, delivery) }
    func store(_ record: DoorRecord, _ delivery: Delivery) { whole.store(record, delivery) }
    func setTally(_ count: Int, at address: DoorAddress) { whole.setTally(count, at: address) }
    func refuse(_ event: DoorEvent, because reason: Refusal) { whole.refuse(event, because: reason) }
    func refuse(fromApp event: DoorEvent, because reason: Refusal) { whole.refuse(fromApp: event, because: reason) }
    func tally(at address: DoorAddress) -> Int { whole.tally(at: address) }
    func tallies(of door: Door) -> [DoorAddress: Int] { whole.tallies(of: door) }
    func isCrowded(_ room: RoomName) -> Bool { crowds.rates[room] != nil }
    var isLeader: Bool { whole.isLeader }
    var isReady: Bool { whole.isReady }
}
