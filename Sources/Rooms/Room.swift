import Containers
import Signals
import Time

/// One room on this gateway: what is known of it, and who here has it open. It exists only while it holds something.
final class Room {
    let place: Place
    unowned let hub: Hub

    /// These are always in step with the events that listeners have heard.
    private(set) var members = ShardedDictionary<UserID, SharedSignal>()
    private(set) var positions = ShardedDictionary<UserID, SharedSignal>()
    var records = RoomRecords()

    private var moderation = Moderation()
    private(set) var whereabouts: Whereabouts?
    private(set) var scoreboard: Scoreboard?

    var attendance = Attendance()
    private var roomViews: [RoomView] = []
    private var followers: [UserID: [RoomView]] = [:]

    init(_ place: Place, hub: Hub) {
        self.place = place
        self.hub = hub
    }

    var isOccupied: Bool { !members.isEmpty || !positions.isEmpty }

    var isUnused: Bool {
        !isOccupied && roomViews.isEmpty && followers.isEmpty && attendance.isEmpty && records.isEmpty
            && moderation.isEmpty && whereabouts == nil
    }

    /// The room's members, including those whom a ban hides.
    var everyMember: [UserID] { members.keys + moderation.members.keys }

    var viewerCount: Int { roomViews.reduce(0) { $0 + $1.viewerCount } }

    /// For a walk over many turns. Each is as it is when it is taken.
    func walk(_ table: KeyPath<Room, ShardedDictionary<UserID, SharedSignal>>) -> AnyIterator<Signal> {
        let users = ShardedDictionary.walkKeys { self[keyPath: table] }
        return AnyIterator(users.lazy.compactMap { self[keyPath: table][$0]?.signal }.makeIterator())
    }

    // MARK: Who has it open

    /// Listeners that are to be shown the same things share one view.
    func roomView(of door: DoorID, allowing allowance: SignalPolicy, as follower: FollowerView? = nil) -> RoomView {
        let others = follower.map { followers[$0.user] ?? [] } ?? roomViews
        if let same = others.first(where: { $0.door == door && $0.allowance == allowance && $0.follower == follower }) {
            return same
        }
        let roomView = RoomView(into: self, door: door, allowing: allowance, as: follower)
        if let follower { followers[follower.user, default: []].append(roomView) } else { roomViews.append(roomView) }
        return roomView
    }

    func remove(_ roomView: RoomView) {
        if let user = roomView.followed {
            followers[user]?.removeAll { $0 === roomView }
            if followers[user]?.isEmpty == true { followers[user] = nil }
        } else {
            roomViews.removeAll { $0 === roomView }
        }
        hub.forgetIfUnused(self)
    }

    /// The rules have changed, or the room has loaded.
    func refresh() {
        if let name = place.room, (try? hub.checkExists(place)) == nil {
            for roomView in allViews { roomView.tellListeners { $0.roomEnded(because: .ended(name)) } }
        } else if let name = place.room, hub.rules.isManaged(name) {
            for roomView in allViews { roomView.tellListeners { $0.settingsChanged() } }
        }
        for roomView in allViews { roomView.refresh() }
        attendance.followPolicies(in: self)
        reviewScoreboard()
    }

    private var allViews: [RoomView] { roomViews + followers.values.joined() }

    func reviewScoreboard() {
        guard let name = place.room, hub.rules.audience(of: name).countsViewers, hub.exists(name),
            roomViews.contains(where: \.isWatched)
        else {
            scoreboard?.close()
            scoreboard = nil
            return
        }
        scoreboard = scoreboard ?? Scoreboard(of: self, called: name)
    }

    // MARK: What happens in it

    func deliver(_ event: RoomEvent, namedFor kind: Signal.Kind? = nil) {
        hub.tellObservers(event, in: place)
        if let scoreboard, let cheer = event.cheer { scoreboard.count(cheer) }
        tellViews(event, namedFor: kind)
    }

    func tellViews(_ event: RoomEvent, namedFor kind: Signal.Kind? = nil) {
        for roomView in roomViews where event.door == nil || event.door == roomView.door {
            roomView.pass(event, namedFor: kind)
        }
    }

    /// The user's ban or mute has begun, changed or ended.
    func followSanction(on user: UserID) {
        let sanction = hub.sanction(on: user, in: place)
        let member = moderation.members.removeValue(forKey: user) ?? members[user]
        let position = positions[user] ?? moderation.positions.removeValue(forKey: user)
        moderation.profiles[user] = sanction == nil ? nil : members[user] ?? moderation.profiles[user]
        if let sanction, sanction.forbids(.enter), let name = place.room {
            putOut(user, because: sanction.refusal(in: name))
            remove(member: user)
        }
        if sanction != nil { endPosition(of: user) }
        member.map(add)
        if let position, positions[user] == nil { move(to: position, except: nil) }
    }

    /// Their sockets leave, whatever their doors do about it.
    func putOut(_ user: UserID, because reason: Refusal) {
        for membership in attendance.memberships(of: user) {
            membership.refuse(because: reason)
            membership.leave()
        }
        if let name = place.room { for expel in hub.expellers { expel(RoomUser(user, in: name), reason) } }
    }

    func tellListeners(_ tell: (any RoomListener) -> Void) { for roomView in allViews { roomView.tellListeners(tell) } }

    func add(member: SharedSignal) {
        guard let member = moderation.admit(member, under: hub.sanction(on: member.outline.user, in: place)) else {
            return
        }
        guard members.updateValue(member, forKey: member.outline.user) == nil else {
            for roomView in roomViews { roomView.tellListeners { $0.memberChanged(member.outline.user) } }
            return
        }
        hub.census.members += 1
        deliver(.joined(member.signal), about: member.outline.user)
    }

    /// `age` is how long ago they went, if they have had a grace since.
    func remove(member user: UserID, goneFor age: Seconds = 0) {
        if !moderation.isEmpty { moderation.members[user] = nil }
        guard let member = members.removeValue(forKey: user) else { return }
        hub.census.members -= 1
        // A follower has no roster, so is told of a leaving even when there is no position.
        if positions[user] == nil { tellFollowers(of: user, .positionEnded(user, isLeaving: false)) }
        let departure = Timestamp(milliseconds: hub.scheduler.wall.milliseconds - Int(age * 1000))
        let keepsPosition = place.room.map { hub.keeps(positions[user]?.outline, in: $0) } ?? false
        if !keepsPosition { endPosition(of: user, leavingAs: member, at: departure) }
        hub.seen.left(member.outline, from: place, at: departure)
        deliver(.left(member.signal.leaving(at: hub.scheduler.wall)), about: user)
        guard keepsPosition, let location = positions[user]?.signal else { return }
        // An app drops a member's position with the member.
        for roomView in roomViews + (followers[user] ?? []) where roomView.shown.contains(.presence) {
            roomView.pass(.moved(location, except: nil))
        }
    }

    /// False if a sanction keeps it back.
    @discardableResult func setPosition(_ location: SharedSignal) -> Bool {
        let user = location.outline.user
        if hub.sanction(on: user, in: place) != nil {
            moderation.positions[user] = location
            return false
        }
        if positions.updateValue(location, forKey: user) == nil { hub.census.positions += 1 }
        hub.seen.shown(location.outline, in: place)
        return true
    }

    func move(to location: SharedSignal, except socket: String?) {
        guard setPosition(location) else { return }
        deliver(.moved(location.signal, except: socket), about: location.outline.user)
    }

    func endPosition(of user: UserID, leavingAs member: SharedSignal? = nil, at time: Timestamp? = nil) {
        if !moderation.isEmpty { moderation.positions[user] = nil }
        guard let location = positions.removeValue(forKey: user) else { return }
        hub.census.positions -= 1
        if location.outline.isTransient, let name = place.room {
            hub.departedGuests.add(RoomUser(user, in: name), at: hub.scheduler.now)
        }
        hub.seen.ended(
            location.signal, of: (member ?? members[user])?.outline, in: place, at: time ?? hub.scheduler.wall)
        deliver(.positionEnded(user, isLeaving: member != nil), about: user)
    }

    func announceSeen(_ user: UserID) { deliver(.seen(user), about: user) }

    func record(_ crossing: ZoneCrossing) {
        let index = whereabouts ?? Whereabouts()
        let isNews = index.record(crossing)
        whereabouts = index.isEmpty ? nil : index
        guard isNews else { return }
        var dated = crossing
        dated.time = crossing.time ?? hub.scheduler.wall
        deliver(.zone(dated), about: crossing.user)
    }

    private func deliver(_ event: RoomEvent, about user: UserID) {
        deliver(event)
        tellFollowers(of: user, event)
    }

    private func tellFollowers(of user: UserID, _ event: RoomEvent) {
        for roomView in followers[user] ?? [] { roomView.pass(event) }
    }
}
