import Formats
import JSON
import MQTT
import Rooms
import Signals
import Time

extension Topics {
    /// An app's like, reaction or location.
    func publication(of signal: Signal, in room: RoomName) -> Publication {
        let isState = signal.kind == .location
        let publication = Publication(
            self.signal(signal.kind, room, signal.user), SignalPayload.write(signal, room: room), retained: isState,
            expiry: isState ? Timing.lease : nil
        ).describingSender(of: signal)
        return isState && signal.position == nil ? publication.with("withdrawn", "true") : publication
    }

    /// A position that is its device's, which no gateway renews or deletes.
    func publication(ofDevice location: Signal, in room: RoomName, needsMember: Bool) -> Publication {
        var publication = publication(of: location, in: room)
        publication.expiry = nil
        return publication.with("needs", needsMember ? "member" : nil)
    }

    func publication(ofLate fix: Signal, in room: RoomName) -> Publication {
        var fix = fix
        fix.eventID = fix.id(asFixIn: room)
        fix.ttl = nil
        return Publication(late(RoomUser(fix.user, in: room)), LatePayload.write(fix, room: room)).describingSender(
            of: fix)
    }

    /// A door counts as one of the user's devices. An `offline` leaves nothing on the broker.
    func publication(ofReport signal: Signal, in room: RoomName, by door: DoorID) -> Publication {
        guard case .presence(let isOnline) = signal.body else {
            return publication(ofDevice: signal, in: room, needsMember: false)
        }
        let topic = self.signal(.presence, room, signal.user) + "/\(door)"
        guard isOnline else { return .deletion(of: topic) }
        return Publication(topic, SignalPayload.write(signal, room: room), retained: true)
    }

    func publication(of relayed: Relayed, in room: RoomName) -> Publication {
        switch relayed {
        case .press(let press): publication(of: press, in: room)
        case .late(let fix): publication(ofLate: fix, in: room)
        case .fix(let fix, let needsMember, let isRenewal):
            publication(ofDevice: fix, in: room, needsMember: needsMember).with("renewal", isRenewal ? "true" : nil)
        case .claim(let presence, let input, let lifetime):
            Publication(
                claim(ofInput: input, for: RoomUser(presence.user, in: room)),
                SignalPayload.write(presence, room: room), retained: true, expiry: lifetime)
        case .withdrawal(let user, let input): .deletion(of: claim(ofInput: input, for: RoomUser(user, in: room)))
        }
    }

    func publication(of event: DoorEvent) -> Publication {
        Publication(door(event.address, ["event", event.name]), event.payload)
            .except(event.except).with("user", event.user.map { TopicLevel.escape($0.text) })
    }

    func publication(of record: DoorRecord) -> Publication {
        Publication(door(record.address, record.path), record.payload, retained: true, expiry: record.lifetime)
    }
}

// A property may hold no more than a topic may, so values are escaped in the same way.
extension Publication {
    /// The gateway run that wrote it.
    var run: RunID? { self[property: "run"].flatMap(RunID.init(_:)) }
    /// Only a gateway can keep a signal from a socket.
    var exceptedSocket: String? { self[property: "run"] == nil ? nil : namedSocket }
    var namedSocket: String? { self[property: "except"].map(TopicLevel.unescape) }
    var user: UserID? { self[property: "user"].map(TopicLevel.unescape).flatMap(UserID.init) }

    /// Of a position: it ends when its user leaves, also for a gateway that loads it afterwards.
    var needsMember: Bool { self[property: "needs"] == "member" }
    /// The leader has written it in place of a device's retained message that would mislead.
    package var isRestated: Bool { self[property: "restated"] != nil }
    /// Of a restated position: it has ended with its user, and stays so if they come back.
    var marksEnd: Bool { self[property: "ended"] != nil }
    /// Of a restated position: it came with no date, and its `time` says when.
    var hasDateOfArrival: Bool { self[property: "undated"] != nil }
    /// Of a position: its input or its gateway says the same again, which is no news to whoever has it.
    package var isRenewal: Bool { self[property: "renewal"] != nil }
    /// Of an input's position: the message that it was made from.
    var cause: MessageNumber? { self[property: "cause"].flatMap(MessageNumber.init) }
    /// A gateway has made it from something that had waited in a backlog, or through a stall.
    var mayHaveWaited: Bool { self[property: "since"] != nil }
    /// Of an input's like or reaction: it has waited so long that apps are not to be shown it.
    var isPast: Bool { self[property: "past"] != nil }

    /// Of a position's deletion: its user took it back, where otherwise a gateway is clearing up.
    var isWithdrawal: Bool { self[property: "withdrawn"] != nil }

    /// Of a claim's deletion.
    var departure: Departure { self[property: "lost"] == nil ? .goodbye : .lost }

    /// Adds what a gateway knows of a signal's sender, which is no part of the payload that apps are sent.
    func describingSender(of signal: Signal) -> Self {
        with("guest", signal.isGuest ? (signal.isTransient ? "transient" : "true") : nil)
            .with(signal.mayHaveWaited ? "since" : "taken", signal.takenAt.map { String($0.milliseconds) })
    }

    /// The reverse of that. Only a gateway is believed.
    func withSender(_ signal: Signal) -> Signal {
        guard self[property: "run"] != nil else { return signal }
        var signal = signal
        if let guest = self[property: "guest"] {
            signal.isGuest = true
            signal.isTransient = guest == "transient"
        }
        signal.mayHaveWaited = mayHaveWaited
        signal.takenAt = self[property: mayHaveWaited ? "since" : "taken"].flatMap { Int($0) }.map(
            Timestamp.init(milliseconds:))
        return signal
    }

    func marking(_ departure: Departure) -> Self { with("lost", departure == .lost ? "true" : nil) }
    func marking(end: Bool, dateOfArrival: Bool) -> Self {
        with("ended", end ? "true" : nil).with("undated", dateOfArrival ? "true" : nil)
    }
    package func by(_ run: RunID?) -> Self { with("run", run?.description) }
    func except(_ socket: String?) -> Self { with("except", socket.map(TopicLevel.escape)) }
}
