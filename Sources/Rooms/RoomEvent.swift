import Signals

/// What happens in a room, in the broker's order. `except` is the socket that sent it, which must not hear it.
package enum RoomEvent: Equatable, Sendable {
    case like(Signal, except: String?)
    case reaction(Signal, except: String?)
    case moved(Signal, except: String?)
    /// With `isLeaving`, the listener's next event is that this user has left.
    case positionEnded(UserID, isLeaving: Bool)
    case joined(Signal)
    case left(Signal)
    case doorEvent(DoorEvent)
    /// A record was stored, deleted or replayed. Its expiry is no event.
    case record(DoorRecord)
    case subscribers(DoorAddress, from: Int, to: Int)
    /// For listeners alone, in a room with totals.
    case stats(Score)
    case zone(ZoneCrossing)
    /// When this user was last seen has been written, or erased.
    case seen(UserID)
    case announcement(Announcement)
    case task(TaskEvent)

    package init(_ signal: Signal, except: String? = nil) {
        switch signal.body {
        case .like: self = .like(signal, except: except)
        case .reaction: self = .reaction(signal, except: except)
        case .location(.some): self = .moved(signal, except: except)
        case .location(nil): self = .positionEnded(signal.user, isLeaving: false)
        case .presence(let isOnline): self = isOnline ? .joined(signal) : .left(signal)
        }
    }

    /// What a format writes for it. No format says that a position has ended as well as that its user has left.
    package var signal: Signal? {
        switch self {
        case .like(let signal, _), .reaction(let signal, _), .moved(let signal, _): signal
        case .joined(let member), .left(let member): member
        case .positionEnded(let user, let isLeaving): isLeaving ? nil : Signal(.location(nil), user: user)
        case .doorEvent, .record, .subscribers, .stats, .zone, .seen, .announcement, .task: nil
        }
    }

    /// A like or a reaction.
    package var cheer: Signal? {
        switch self {
        case .like(let signal, _), .reaction(let signal, _): signal
        case .moved, .positionEnded, .joined, .left, .doorEvent, .record, .subscribers, .stats, .zone, .seen,
            .announcement, .task:
            nil
        }
    }

    package var except: String? {
        switch self {
        case .like(_, let socket), .reaction(_, let socket), .moved(_, let socket): socket
        case .doorEvent(let event): event.except
        case .positionEnded, .joined, .left, .record, .subscribers, .stats, .zone, .seen, .announcement, .task: nil
        }
    }

    /// The door whose business alone it is, if any.
    var door: DoorID? {
        switch self {
        case .doorEvent(let event): event.address.door
        case .record(let record): record.address.door
        case .subscribers(let address, _, _): address.door
        case .like, .reaction, .moved, .positionEnded, .joined, .left, .stats, .zone, .seen, .announcement, .task: nil
        }
    }

    /// What is left of it for someone who follows its user.
    package func shown(to follower: FollowerView) -> RoomEvent? {
        switch self {
        case .moved(let location, let socket): .moved(follower.showing(location), except: socket)
        case .joined(let member): .joined(follower.showing(member))
        case .left(let member): .left(follower.showing(member))
        case .zone(let crossing): follower.shows(zone: crossing.zone) ? self : nil
        case .positionEnded, .seen: self
        case .like, .reaction, .doorEvent, .record, .subscribers, .stats, .announcement, .task: nil
        }
    }

    /// What is left of it for apps that receive only these signals. A door's own event may stand for one by its name.
    package func passing(_ received: Set<Signal.Kind>, namedFor kind: Signal.Kind? = nil) -> RoomEvent? {
        switch self {
        case .like: return received.contains(.like) ? self : nil
        case .reaction: return received.contains(.reaction) ? self : nil
        case .moved: return received.contains(.location) ? self : nil
        case .joined, .left: return received.contains(.presence) ? self : nil
        case .positionEnded(let user, let isLeaving):
            guard received.contains(.location) else { return nil }
            return .positionEnded(user, isLeaving: isLeaving && received.contains(.presence))
        case .zone, .seen: return received.contains(.location) ? self : nil
        case .doorEvent: return kind.map(received.contains) == false ? nil : self
        case .record, .subscribers, .stats, .announcement, .task: return self
        }
    }
}

/// Hears one room, through a handle. A handle does not keep its listener alive.
package protocol RoomListener: AnyObject {
    func hear(_ event: RoomEvent, through handle: RoomHandle)
    /// A member may have a new name or info. No protocol tells its apps of that, so it is no event.
    func memberChanged(_ user: UserID)
    /// False while nobody has been told what the room holds, so that a load need not be told as events.
    var hasAudience: Bool { get }
    /// Its sockets in the room, leaving out those that another listener counts.
    func viewerCount(through handle: RoomHandle) -> Int
    /// The settings of a managed room may have changed, and with them who may be in it.
    func settingsChanged()

    /// Its apps must be put out, in a way that stops their clients from coming back.
    func roomEnded(because reason: Refusal)

    /// Someone has been erased, so no earlier event may be told again.
    func forgetPast()
}

extension RoomListener {
    package var hasAudience: Bool { true }

    package func memberChanged(_ user: UserID) {}
    package func settingsChanged() {}
    package func roomEnded(because reason: Refusal) {}
    package func forgetPast() {}
    package func viewerCount(through handle: RoomHandle) -> Int { 0 }

}

/// Hears every room that this gateway does, whatever its policy and crowd rate, and while it is loaded or let go too.
package protocol RoomObserver: AnyObject {
    func hear(_ event: RoomEvent, in place: Place)
    func standingChanged(to standing: Standing)
}

extension RoomObserver {
    package func standingChanged(to standing: Standing) {}
}
