import Containers
import Signals
import Text
import Time

/// A door's hold on one room: it hears that room alone, and all that it sends passes the room's policy here.
///
/// Whatever is sent comes back as an event, and never from within one of these calls.
package final class RoomHandle {
    private let roomView: RoomView
    private weak var listener: (any RoomListener)?
    private let address: DoorAddress?
    private var isOpen = true
    let isWatching: Bool

    init(_ roomView: RoomView, at address: DoorAddress?, listener: (any RoomListener)?) {
        self.roomView = roomView
        self.listener = listener
        self.address = address.flatMap { roomView.room.place == .door($0) ? nil : $0 }
        isWatching = listener != nil
        roomView.add(self)
        guard isWatching else { return }
        watched.forEach(room.hub.watch)
        room.reviewScoreboard()
    }

    package var place: Place { room.place }

    /// The scopes that this gateway hears on behalf of this handle.
    package var scopes: [Scope] { room.scoreboard.map { watched + [.address($0.address)] } ?? watched }

    package var hasTotals: Bool { room.scoreboard?.hasTotals == true }

    /// For a socket that has just been added to its listener's viewers. Nil in a room without totals.
    package func scoreForNewcomer() -> Score? {
        roomView.allowance.receive.isEmpty || !hasTotals ? nil : room.scoreboard?.scoreForNewcomer()
    }

    package func sanction(on user: UserID) -> Sanction? { room.hub.sanction(on: user, in: place) }

    /// What this door's apps may know of the room. It is nil until the room has loaded, and what is found then comes as
    /// events.
    package var state: RoomState? { room.hub.isLoaded(.place(place)) ? roomView.state : nil }

    /// Its room has loaded, and `state` shows all that it will.
    package var isCurrent: Bool { roomView.isLoaded && state != nil }

    /// The members that `state` has, for a walk over many turns. Whoever joins meanwhile may come too.
    package func walkMembers() -> AnyIterator<Signal> {
        guard roomView.followed == nil else { return AnyIterator((state?.members ?? []).makeIterator()) }
        return walk(\.members, showing: .presence)
    }

    /// The same for its positions. Each is the latest when it is taken.
    package func walkPositions() -> AnyIterator<Signal> {
        guard roomView.followed == nil else { return AnyIterator((state?.positions ?? []).makeIterator()) }
        return walk(\.positions, showing: .location)
    }

    /// The end of each position that an app which has just come back may still show, though its guest is gone for good.
    package func walkDepartedGuests() -> some Sequence<Signal> {
        let users = roomView.shown.contains(.location) ? place.room.map { room.hub.departedGuests[$0] } : nil
        return (users ?? []).lazy.filter { [room] in room.positions[$0] == nil }.map {
            Signal(.location(nil), user: $0)
        }
    }

    package func walkAll() -> RoomWalk {
        let followed = roomView.followed.map(KeyWalk.init(only:))
        return RoomWalk(
            roomView: roomView, members: followed ?? KeyWalk { [room] in room.members },
            positions: followed ?? KeyWalk { [room] in room.positions })
    }

    package func receives(_ kind: Signal.Kind) -> Bool { roomView.policy.receive.contains(kind) }

    /// What the room's `send` list would make `send` throw, for a caller that must send all of a batch or none.
    package func checkSending(_ kind: Signal.Kind) throws(Refusal) {
        guard roomView.allowance.send.contains(kind) else {
            throw Refusal("\(kind) is not in the token's send claim", cause: .forbidden)
        }
        if let name = place.room { try roomView.policy.checkSending(kind, in: name) }
    }

    /// A like, a reaction or a location. A socket's position that says nothing new is dropped.
    /// A `record` of it goes first, unless the signal is turned down. `client` is nil for an app's backend.
    package func send(
        _ signal: Signal, from client: ClientAddress? = nil, except socket: String? = nil,
        after record: DoorRecord? = nil, _ delivery: Delivery
    ) throws(Refusal) {
        guard let name = place.room else { throw Refusal("only a room has signals") }
        try checkSending(signal.kind)
        let now = room.hub.scheduler.wall
        try room.hub.checkSending(Utterance(signal, from: client), in: place, at: now)
        if let record { try store(record, .queued) }
        var signal = signal
        if signal.kind != .location, signal.time != nil { signal.takenAt = now }
        if signal.kind != .location, let stall = room.hub.recentStall {
            signal.takenAt = stall
            signal.mayHaveWaited = true
        }
        signal.time = signal.kind == .location ? date(of: signal, at: now) : signal.time ?? now
        if room.hub.rules.hasReactionRules { room.hub.rules.audience(of: name).removeUnlistedEmoji(from: &signal) }
        try room.hub.backend.publish(.signal(signal, name, except: socket), in: place, delivery)
        if signal.kind == .location { room.attendance.positionSent(by: signal.user) }
    }

    /// A position or a presence of someone with no socket. It outlasts this gateway, as a device's does.
    package func report(_ signal: Signal, lasting lifetime: Seconds?, _ delivery: Delivery) throws(Refusal) {
        guard let name = place.room else { throw Refusal("only a room has signals") }
        try checkSending(signal.kind)
        let now = room.hub.scheduler.wall
        // Whoever is muted is still on the roster.
        if signal.kind == .location {
            try room.hub.checkSending(.init(signal), in: place, at: now)
        } else {
            try room.hub.checkExists(place)
            try room.hub.check(that: signal.user, may: .enter, in: place)
        }
        var signal = signal
        signal.time = signal.time ?? (signal.kind == .location ? date(of: signal, at: now) : now)
        if sanction(on: signal.user) != nil { signal.data = nil }
        try room.hub.backend.publish(.report(signal, name, by: door, lifetime: lifetime), in: place, delivery)
    }

    /// Whether one of the user's sockets is in the room on this gateway.
    package func isAttended(by user: UserID) -> Bool { !room.attendance.memberships(of: user).isEmpty }

    package func send(
        _ event: DoorEvent, from client: ClientAddress? = nil, byGuest: Bool = false, _ delivery: Delivery
    )
        throws(Refusal)
    {
        let rules = room.hub.rules[door]?.rules
        var utterance = Utterance(event, namedFor: rules?.signal(namedBy: event), by: rules)
        utterance.address = client
        utterance.isByGuest = byGuest
        if let kind = utterance.kind { try checkSending(kind) }
        try room.hub.checkSending(utterance, in: place, at: room.hub.scheduler.wall)
        try room.hub.backend.publish(.event(event), in: place, delivery)
    }

    /// An empty payload deletes it.
    package func store(_ record: DoorRecord, _ delivery: Delivery) throws(Refusal) {
        try room.hub.checkExists(place)
        try room.hub.backend.publish(.record(record), in: place, delivery)
    }

    /// Makes one socket's user a member, given as their `online` presence. Throws at a limit, or if they are banned.
    ///
    /// `admitted` is called once the room has loaded and the user is on its roster, or within 2 s if the broker is slow
    /// to take the claim or away, and never after they leave. The socket may be told the roster then. `refused` is
    /// called if the broker will not take the claim or they are banned, before or after that, and the socket must leave.
    package func join(
        as member: Signal, admitted: @escaping () -> Void, refused: @escaping (Refusal) -> Void
    ) throws(Refusal) -> Membership {
        try room.hub.checkExists(place)
        try room.hub.check(that: member.user, may: .enter, in: place)
        var dated = member
        dated.time = room.hub.scheduler.wall
        let membership = Membership(SharedSignal(dated), through: roomView, admitted: admitted, refused: refused)
        try room.attendance.add(membership, to: room)
        room.hub.whenLoaded(scopes, while: { membership.isWaiting }, do: membership.roomLoaded)
        return membership
    }

    /// Reports what an app sent and was refused, in the log and on the errors topic.
    package func report(_ refusal: Refusal, ofEvent name: String, at address: DoorAddress) {
        room.hub.backend.report(refusal, at: address, path: ["event", name.excerpt], isFromApp: true)
    }

    /// Call `leave` on each membership first, because closing the handle does not end them.
    package func close() {
        guard isOpen else { return }
        isOpen = false
        if isWatching { watched.forEach(room.hub.unwatch) }
        roomView.remove(self)
        if isWatching { room.reviewScoreboard() }
    }

    /// In a room with a crowd rate, an app that is behind needs only each user's newest position. This is the key under
    /// which the event's message may take the place of one that waits.
    package func replacementKey(for event: RoomEvent) -> ExactText? {
        guard case .moved(let location, _) = event, roomView.crowdRate != nil else { return nil }
        return ExactText(location.user.text)
    }

    /// The key of a waiting position that must not follow this event.
    package func withdrawnKey(by event: RoomEvent) -> ExactText? {
        switch event {
        case .positionEnded(let user, _): ExactText(user.text)
        // The room may have had a crowd rate when that one was sent.
        case .moved(let location, _): roomView.crowdRate == nil ? ExactText(location.user.text) : nil
        case .like, .reaction, .joined, .left, .doorEvent, .record, .subscribers, .stats, .zone, .seen, .announcement,
            .task:
            nil
        }
    }

    var hasAudience: Bool { listener?.hasAudience ?? false }

    var viewerCount: Int { listener?.viewerCount(through: self) ?? 0 }

    var openListener: (any RoomListener)? { isOpen ? listener : nil }

    func tell(_ event: RoomEvent) { if isOpen { listener?.hear(event, through: self) } }

    /// A fix with no date, or with a wrong clock's, is the newest, even where the pin's clock is a little ahead of ours.
    private func date(of fix: Signal, at now: Timestamp) -> Timestamp {
        if let time = fix.time, time.isPlausible(at: now) { return time }
        guard let pinned = room.positions[fix.user]?.outline.time else { return now }
        return pinned.seconds - now.seconds <= Verdict.clockTolerance ? max(pinned, now) : now
    }

    private func walk(_ table: KeyPath<Room, ShardedDictionary<UserID, SharedSignal>>, showing kind: Signal.Kind)
        -> AnyIterator<Signal>
    {
        guard roomView.shown.contains(kind), !room[keyPath: table].isEmpty else { return AnyIterator { nil } }
        let signals = room.walk(table)
        return AnyIterator { [roomView] in roomView.shown.contains(kind) ? signals.next() : nil }
    }

    private var watched: [Scope] { address.map { [.place(place), .address($0)] } ?? [.place(place)] }
    private var room: Room { roomView.room }
    private var door: DoorID { roomView.door }
}
