import Formats
import JSON
import MQTT
import Signals
import Text
import Time

/// What one message under the root says, read with no memory of any other. A node and `gangway try` both begin here.
package enum Incoming {
    /// A like or a reaction.
    case signal(Signal, RoomName)
    /// One that its sender retained, and that happened before we listened.
    case pastSignal(Signal, RoomName)
    case location(Signal, RoomName)
    /// One user's records of a batch, in order of time.
    case fixes([Signal], RoomUser)
    case late(Signal, RoomName)
    case deviceClaim(DeviceClaim)
    /// With its topic below the root. Its table reads it.
    case table(String)
    /// A payload's several records, each of which stands or falls alone.
    case batch([Result<Incoming, Refusal>])
    /// A claim or subscriber count under a run. It is not read yet, since one under our own is repaired whatever it says.
    case gatewayState(Subject, RunID)
    case doorEvent(DoorEvent)
    case record(DoorRecord)
    case announcement(Announcement, RoomName)
    case lastStats(JSONObject, RoomName)
    case question(name: String)
    case answer(RunID)
    case heartbeat(RunID)
    case fence
    case status
    /// What gateways write for others to read, or an event that is over.
    case nothing

    package init(_ message: Publication, isReplay: Bool, topics: Topics, limits: AppLimits, now: Timestamp)
        throws(Refusal)
    {
        // An event that someone retained happened once, and clearing it is no event.
        let isEvent = !isReplay && !message.isDeletion
        let isByGateway = message.run != nil
        /// Whatever comes on a like's topic is one like.
        func read(_ kind: Signal.Kind, _ user: UserID?, byGateway: Bool = isByGateway, as meaning: (Signal) -> Incoming)
            throws(Refusal) -> Incoming
        {
            let hasEnvelope = byGateway || message.isRestated
            let document =
                kind == .location && !hasEnvelope
                ? try JSONValue(fixes: message.payload, limits: limits)
                : try JSONValue(devicePayload: message.payload, limits: hasEnvelope ? limits.withEnvelope : limits)
            guard kind != .like, let records = document.batch else {
                return meaning(message.withSender(try Signal(document, as: kind, user: user, isByGateway: byGateway)))
            }
            let signals = records.map { record in
                Result { () throws(Refusal) in try Signal(record, as: kind, user: user, isByGateway: byGateway) }
            }
            return .batch(signals.map { $0.map(meaning) })
        }
        switch try topics.meaning(of: message.topic) {
        case .signal(.location, let room, let user):
            self = try read(.location, user) { .location($0, room) }.gatheringFixes(in: room, now: now)
        case .late(let room, let user) where isEvent:
            self = .late(message.withSender(try LatePayload.read(message.payload, user: user, limits: limits)), room)
        case .signal(let kind, let room, let user) where isReplay:
            self = (try? read(kind, user) { .pastSignal($0, room) }) ?? .nothing
        case .signal(let kind, let room, let user):
            self = isEvent ? try read(kind, user) { .signal($0, room) } : .nothing
        case .claim(let place, let user?, .run(let run)): self = .gatewayState(.member(place, user), run)
        case .table(let path): self = .table(path)
        case .claim(let place, let user, let claimant):
            self = try read(.presence, user, byGateway: false) { presence in
                // Users named only in the payload share a topic, but not a claim.
                let name = user == nil ? message.topic + "/#/" + presence.user.text : message.topic
                return .deviceClaim(
                    DeviceClaim(presence: presence, place: place, claimant: claimant, name: ExactText(name)))
            }
        case .subscribers(let address, let run): self = .gatewayState(.subscribers(address), run)
        case .doorEvent(let address, let name) where isEvent:
            try (isByGateway ? limits.withEnvelope : limits).check(size: message.payload.count)
            var event = DoorEvent(
                address: address, name: name, payload: message.payload, except: message.namedSocket,
                user: message.user)
            event.isByGateway = isByGateway
            self = .doorEvent(event)
        case .record(let address, let path):
            // A record may hold a whole payload and what the door notes about it.
            try limits.withEnvelope.check(size: message.payload.count)
            self = .record(DoorRecord(address: address, path: path, payload: message.payload, lifetime: message.expiry))
        case .announcement(let room, let name) where isEvent:
            self = .announcement(
                try Announcement(
                    name: name, payload: message.payload, limits: isByGateway ? limits.withEnvelope : limits), room)
        case .lastStats(let room) where isEvent:
            self = (try? JSONValue(parsing: message.payload))?.object.map { .lastStats($0, room) } ?? .nothing
        case .question(let name) where isEvent: self = .question(name: name)
        case .answer(let run) where isEvent: self = .answer(run)
        case .heartbeat(let run): self = .heartbeat(run)
        case .fence: self = .fence
        case .status: self = .status
        case .late, .doorEvent, .announcement, .lastStats, .question, .answer, .report: self = .nothing
        }
    }

    /// All the locations that it holds, late or not.
    package var fixes: [(fix: Signal, room: RoomName)] {
        switch self {
        case .location(let fix, let room), .late(let fix, let room): [(fix, room)]
        case .fixes(let fixes, let key): fixes.map { ($0, key.room) }
        case .batch(let records): records.flatMap { (try? $0.get())?.fixes ?? [] }
        default: []
        }
    }

    /// Of a batch of locations: each user's together, and then the records that are broken.
    private func gatheringFixes(in room: RoomName, now: Timestamp) -> Incoming {
        guard case .batch(let records) = self else { return self }
        var byUser: [UserID: [Signal]] = [:]
        for case .success(.location(let fix, _)) in records { byUser[fix.user, default: []].append(fix) }
        let fixes = byUser.sorted { $0.key < $1.key }.map { user, fixes in
            Result<Incoming, Refusal>.success(.fixes(fixes.inOrderOfTime(now: now, \.time), RoomUser(user, in: room)))
        }
        return .batch(fixes + records.filter { (try? $0.get()) == nil })
    }
}

/// A device's or an input's word that a user is online or offline.
package struct DeviceClaim {
    package let presence: Signal
    package let place: Place
    let claimant: Claimant
    /// Tells it from the same user's other claims.
    let name: ExactText

    /// Its user is named only in the payload.
    var sharesTopic: Bool { !name.text.isTopicName }
}

extension Signal {
    init(_ payload: Bytes, as kind: Kind, user: UserID?, isByGateway: Bool, limits: AppLimits) throws(Refusal) {
        let document = try JSONValue(devicePayload: payload, limits: isByGateway ? limits.withEnvelope : limits)
        try self.init(document, as: kind, user: user, isByGateway: isByGateway)
    }

    /// Only in a gateway's message does `via` name a door.
    fileprivate init(_ record: JSONValue, as kind: Kind, user: UserID?, isByGateway: Bool) throws(Refusal) {
        self = try SignalPayload.read(record, as: kind, user: user)
        if isByGateway { door = via.map(DoorID.init) }
    }
}
