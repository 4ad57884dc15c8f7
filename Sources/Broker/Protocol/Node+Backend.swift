import MQTT
import Rooms
import Signals
import Text

/// What the hub asks of a node.
extension Node: Backend {
    package var isSettled: Bool { coverage.rounds.isSettled }

    package func watch(_ scope: Scope) { stepLater { coverage.hold(scope) } }

    package func unwatch(_ scope: Scope) { stepLater { coverage.release(scope) } }

    package func hears(_ scope: Scope) -> Bool { coverage.watches.hears(scope) }

    package func publish(_ message: Outgoing, in place: Place, _ delivery: Delivery) throws(Refusal) {
        try stepLater { () throws(Refusal) in
            switch message {
            case .signal(let signal, let room, let socket): try send(signal, in: room, except: socket, delivery)
            case .report(let signal, let room, let door, let lifetime):
                try checkRoom(forReport: signal, in: room)
                // No device will come to clear it, so the broker keeps it no longer than it can be shown.
                let longest = [lifetime, signal.ttl?.value ?? (signal.kind == .location ? settings.locationTTL : nil)]
                var publication = try fitting(topics.publication(ofReport: signal, in: room, by: door))
                publication.expiry = longest.compactMap(\.self).min().map { Int(min($0, 1e9).rounded(.up)) }
                decisions.act(.sendAsDevice(publication, in: place, delivery))
            case .event(let event):
                decisions.act(.send(try fitting(topics.publication(of: event)), in: place, delivery))
            case .sanction(let sanction, let key):
                decisions.act(.send(topics.publication(of: sanction, on: key), in: place, delivery))
            case .record(let record):
                decisions.act(.send(try fitting(topics.publication(of: record)), in: place, delivery))
            }
        }
    }

    package func retain(_ message: Publication, in place: Place?) {
        var message = message
        message.topic = topics.topic(below: message.topic)
        stepLater { decisions.act(.publish(message.by(runs.own), in: place)) }
    }

    package func claim(_ member: SharedSignal, in place: Place) throws(Refusal) {
        try stepLater { () throws(Refusal) in
            let subject = Subject.member(place, member.outline.user)
            if !ownClaims.contains(subject), !hasWithdrawn {
                try quotas.checkRoomForClaim(in: place)
                try quotas.checkClaimBytes(growingBy: member.weight, fromAtLeast: ownClaims.weight)
                ownClaims.hold(subject, as: .presence(member), at: moment.now)
            }
            admissions.add(subject, until: moment.now + Timing.answerWait)
        }
    }

    package func release(_ user: UserID, in place: Place, _ departure: Departure) {
        stepLater {
            let subject = Subject.member(place, user)
            admissions.remove(subject)
            release(subject, departure)
            rosters.removeStandIn(for: subject, departure)
        }
    }

    func release(_ subject: Subject, _ departure: Departure) {
        let presence = ownClaims.claim(about: subject)?.presence
        ownClaims.release(subject, departure, atOnce: hasWithdrawn)
        guard isLeaving, departure == .lost, let presence, let room = subject.room else { return }
        graces.leaveBehind(presence, of: RoomUser(presence.outline.user, in: room))
    }

    package func subscribersElsewhere(at address: DoorAddress) -> Int { claims.subscribers.elsewhere(at: address) }

    package func abandonPosition(of key: RoomUser) { stepLater { positions.senderLeft(key, at: moment.now) } }

    package func setSubscriberCount(_ count: Int, at address: DoorAddress) {
        guard !hasWithdrawn else { return }
        stepLater {
            claims.subscribers.setOwn(count, at: address)
            guard count > 0 else { return release(.subscribers(address), .goodbye) }
            ownClaims.hold(.subscribers(address), as: .subscribers(count), at: moment.now)
        }
    }

    package func replayRecords(of door: DoorID, in folder: String) {
        stepLater { coverage.replay(topics.records(of: door, in: folder)) }
    }

    package func report(_ refusal: Refusal, at address: DoorAddress, path: [String], isFromApp: Bool) {
        stepLater { refuse(topics.door(address, path), refusal, isHeardByAll: !isFromApp) }
    }

    package func report(_ refusal: Refusal, on topic: String) {
        stepLater { refuse(topics.topic(below: topic), refusal, isHeardByAll: true) }
    }

    package func reportLostState() { stepLater { decisions.act(.notice(.stateLost)) } }

    private func send(_ signal: Signal, in room: RoomName, except socket: String?, _ delivery: Delivery) throws(Refusal)
    {
        var signal = signal
        var delivery = delivery
        if signal.kind != .location { signal.eventID = signal.eventID ?? eventIDs.next() }
        let publication = try fitting(topics.publication(of: signal, in: room).except(socket))
        if signal.kind == .location, !coverage.watches.knowsEverything {
            // Whoever sends a position looks after it, and so must hear its room, even with no socket there.
            coverage.hold(.place(.room(room)))
            coverage.release(.place(.room(room)))
        }
        if signal.kind == .location, case .confirmed(let answer) = delivery {
            // A request is answered by the broker, even when it says nothing new.
            try positions.willSend(signal, in: room, at: moment.now)
            delivery = .confirmed { [self, key = RoomUser(signal.user, in: room)] result in
                if case .failure = result { positions.sendingFailed(key) }
                answer(result)
            }
        } else if signal.kind == .location {
            guard positions.isWorthSending(signal, in: room, at: moment.now) else { return }
            try positions.willSend(signal, in: room, at: moment.now)
        }
        decisions.act(.send(publication, in: .room(room), delivery))
    }

    /// The broker would retain it even if every gateway then refused it.
    private func checkRoom(forReport signal: Signal, in room: RoomName) throws(Refusal) {
        let key = RoomUser(signal.user, in: room)
        if signal.position != nil, positions.last(of: key) == nil { try quotas.checkRoomForPosition(in: room) }
        if signal.body == .presence(online: true), !rosters.isMember(key) {
            try quotas.checkRoomForClaim(in: .room(room))
        }
    }

    /// Throws for what the broker or the gateways would not take.
    private func fitting(_ publication: Publication) throws(Refusal) -> Publication {
        try settings.appLimits.withEnvelope.check(size: publication.payload.count, of: "the message")
        if let largestPacket, publication.packetSize + Proofs.sealSize > largestPacket {
            throw Refusal("the broker takes no packet over \(largestPacket) bytes (max_packet_size)", cause: .tooLarge)
        }
        return publication
    }
}

extension Node: SignalTopics {
    package func claims(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)> {
        claims.all(ofInput: name)
    }

    package func lastPosition(of key: RoomUser) -> KnownPosition? { positions.last(of: key) }

    package func refuse(_ topic: String, because reason: Refusal) {
        stepLater { refuse(topic, reason, isHeardByAll: true) }
    }
}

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

/// Ids that no other process makes.
struct EventIDs {
    private let prefix: String
    private var count = 0

    init(prefix: String) { self.prefix = prefix }

    mutating func next() -> String {
        count += 1
        return prefix + String(count, radix: 36)
    }
}
