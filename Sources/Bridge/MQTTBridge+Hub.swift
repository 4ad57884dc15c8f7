import Crypto
import Signals

extension MQTTBridge: Hub {
    package func publish(_ signal: Signal, in room: RoomName, except socket: String?, _ delivery: Delivery) {
        var signal = signal
        var delivery = delivery
        do throws(Refusal) {
            let isNew = try stepLater { () throws(Refusal) in
                signal.kind == .location ? try node.positions.shouldSend(signal, in: room) : true
            }
            // An HTTP request is answered by the broker, even when it says nothing new.
            if case .queued = delivery, !isNew { return }
        } catch {
            guard case .confirmed(let answer) = delivery else { return log.warning("dropped a position: \(error)") }
            return loop.atEndOfTurn { answer(.failure(error)) }
        }
        signal.time = signal.time ?? node.context.wall
        if signal.kind == .location {
            node.positions.sending(signal, in: room)
            if case .confirmed(let answer) = delivery {
                delivery = .confirmed { [node, user = signal.user] result in
                    if case .failure = result { node.positions.sendingFailed(for: user, in: room) }
                    answer(result)
                }
            }
        } else {
            signal.eventID = signal.eventID ?? eventIDs.next()
        }
        publisher.publish(node.context.topics.publication(of: signal, in: room).except(socket), delivery)
    }

    package func checkLimits(for signal: Signal, in room: RoomName) throws(Refusal) {
        if signal.kind == .location { try node.positions.admit(signal.user, in: room) }
    }

    package func publish(_ event: DoorEvent, _ delivery: Delivery) {
        publisher.publish(node.context.topics.publication(of: event), delivery)
    }

    package func store(_ record: DoorRecord, _ delivery: Delivery) {
        publisher.publish(node.context.topics.publication(of: record), delivery)
    }

    package func join(_ place: Place, as member: Signal, admitted: @escaping () -> Void) throws(Refusal) -> Seat {
        let seat = try stepLater { () throws(Refusal) in try node.join(place, as: member) }
        admissions.add(seat, for: .member(place, member.user), until: loop.now + Timing.answerWait, admit: admitted)
        admitIfClaimed(.member(place, member.user))
        return seat
    }

    package func leave(_ seat: Seat) {
        admissions.remove(seat)
        stepLater { node.leave(seat) }
    }

    package func setTally(_ count: Int, at address: DoorAddress) { stepLater { node.setTally(count, at: address) } }

    package func refuse(_ event: DoorEvent, because reason: Refusal) {
        stepLater { node.context.act(.notice(.refused(topic: topic(of: event), reason))) }
    }

    package func refuse(fromApp event: DoorEvent, because reason: Refusal) {
        stepLater { node.context.act(.notice(.refusedFromApp(topic: topic(of: event), reason))) }
    }

    private func topic(of event: DoorEvent) -> String {
        node.context.topics.door(event.address, ["event", event.name])
    }

    package func members(of place: Place) -> [Signal] { node.context.rooms.members(of: place) }
    package func memberCount(of place: Place) -> Int { node.context.rooms.memberCount(of: place) }
    package func member(_ user: UserID, of place: Place) -> Signal? { node.context.rooms.member(user, of: place) }
    package func positions(in room: RoomName) -> [Signal] { node.context.rooms.positions(in: room) }
    package func position(of user: UserID, in room: RoomName) -> Signal? {
        node.context.rooms.position(of: user, in: room)
    }
    package func tally(at address: DoorAddress) -> Int { node.context.tallies[address] }
    package func tallies(of door: Door) -> [DoorAddress: Int] { node.context.tallies.all(of: door) }
    package var isLeader: Bool { node.isLeader }
    package var isReady: Bool { node.isReady }
}

/// Ids that no other process makes: a random prefix and a count.
struct EventIDs {
    private let prefix = randomBytes(9).base64URL
    private var count = 0

    mutating func next() -> String {
        count += 1
        return prefix + String(count, radix: 36)
    }
}
