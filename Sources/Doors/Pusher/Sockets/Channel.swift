import Doors
import Formats
import Net
import Rooms
import Signals
import Text

/// This gateway's subscribers to one channel, and its handles on the rooms that the channel stands for.
final class Channel: RoomListener {
    /// What the settings make of a channel. It may be all three.
    private struct Meaning: Equatable {
        let home: Place
        let names: EventNames
        let carriesLikes: Bool
        /// The room's likes channel, or its presence channel if it has no other.
        let statsChannel: ChannelName?
        let roster: Place?
        let followed: RoomUser?
        let followerView: FollowerView?

        init(of name: ChannelName, in map: ChannelMap) {
            home = map.home(of: name)
            roster = map.roster(of: name)
            followed = map.position(on: name)
            followerView = followed.map(map.followerView)
            names = map.names(in: followed?.room ?? home.room)
            carriesLikes = map.room(whose: PusherFormat.likesChannel(under: names), is: name) != nil
            statsChannel = home.room.flatMap { map.channel(.likes, of: $0) ?? map.channel(.presence, of: $0) }
        }
    }

    let name: ChannelName

    private unowned let table: ChannelTable
    /// The sockets whose subscription has been acknowledged.
    private var audience: UserAudience<WebSocket>
    /// On a presence channel, every subscriber, acknowledged or not.
    private var memberships: [WebSocket: Membership] = [:]
    /// On any other channel, those that wait for it to load.
    private var waiting: Set<WebSocket> = []
    private var meaning: Meaning?
    private var home: RoomHandle?
    /// It is `home`, as a rule.
    private var roster: RoomHandle?
    private var followed: RoomHandle?
    private var rosterText: RosterText?

    init(_ name: ChannelName, in table: ChannelTable) {
        self.name = name
        self.table = table
        audience = UserAudience(Audience(table.context.fanout))
        followSettings()
    }

    /// Those that count as its subscribers.
    var count: Int { max(audience.group.count, memberships.count) }
    var isUnused: Bool { count == 0 && waiting.isEmpty }
    var hasAudience: Bool { !audience.group.isEmpty }

    private var scopes: [Scope] { [home, roster, followed].flatMap { $0?.scopes ?? [] } }

    private var context: PusherContext { table.context }
    private var names: EventNames { meaning?.names ?? EventNames() }

    /// Opens the rooms that the channel now stands for.
    func followSettings() {
        let fresh = Meaning(of: name, in: context.settings.channels)
        let hub = context.hub
        guard fresh != meaning else { return }
        let followsAnother = fresh.followed != meaning?.followed
        // Last, so that what it still needs is not let go in between.
        let before = [home, roster, followed]
        defer { for handle in before { handle?.close() } }
        if fresh.roster != meaning?.roster { rosterText = nil }
        meaning = fresh
        let open = { (place: Place) in hub.open(place, as: .pusher, at: self.name.address, listener: self) }
        home = open(fresh.home)
        roster = fresh.roster.flatMap { $0 == fresh.home ? home : open($0) }
        followed = nil
        if let room = fresh.followed?.room, let view = fresh.followerView {
            followed = hub.follow(view, in: room, as: .pusher, listener: self)
        }
        waiting.forEach(awaitLoad)
        guard followsAnother else { return }
        for position in followed?.state?.positions ?? [] {
            RoomEvent(position).frameForFollowers(on: name, names: names).map(broadcast)
        }
    }

    func close() { for handle in [home, roster, followed] { handle?.close() } }

    /// The acknowledgement waits until the channel has loaded, and on a presence channel until the others can see the
    /// member.
    func add(_ socket: WebSocket, as member: Signal?, refused: @escaping (Refusal) -> Void) throws(Refusal) {
        let isLoaded = scopes.allSatisfy(context.hub.isLoaded)
        if !isLoaded { table.cacheReplay.loading(name) }
        guard let member, let roster else { return isLoaded ? acknowledge(socket, as: nil) : awaitLoad(socket) }
        memberships[socket] = try roster.join(
            as: member, admitted: { [unowned self] in admitted(socket) }, refused: refused)
    }

    func remove(_ socket: WebSocket, _ departure: Departure) {
        let membership = memberships.removeValue(forKey: socket)
        waiting.remove(socket)
        audience.remove(socket, of: membership?.user)
        table.cacheReplay.unsubscribed(socket, from: name)
        membership?.leave(departure)
    }

    func broadcast(_ frame: Bytes) { audience.group.broadcast(text: frame) }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        if handle === home, let sent = event.clientEvent(names: names), sent.channel == name {
            audience.group.broadcast(text: ServerFrame.event(sent).encoded, except: sender(of: event))
        }
        switch event {
        case .like:
            guard handle === home, meaning?.carriesLikes == true else { return }
            send(event, from: handle, except: sender(of: event))
            table.cacheReplay.eventSent(on: name)
        case .reaction, .moved, .positionEnded, .zone:
            if handle === roster || handle === followed { send(event, from: handle, except: sender(of: event)) }
        case .joined(let member), .left(let member):
            memberChanged(member.user)
            // A user's own sockets were given a roster with them in it, and PusherSwift would list them twice.
            if handle === roster { send(event, from: handle, except: audience.sockets(of: member.user)) }
        case .doorEvent(let doorEvent):
            guard doorEvent.address == name.address,
                let own = try? ChannelEvent(doorEvent, limits: context.settings.limits)
            else { return }
            audience.group.broadcast(text: ServerFrame.event(own).encoded, except: sender(of: event))
            if !own.isFromClient { table.cacheReplay.eventSent(on: name) }
        case .stats: if handle === home, meaning?.statsChannel == name { send(event, from: handle, except: []) }
        case .subscribers(let address, _, let count):
            if address == name.address { table.counts.changed(on: name, to: count) }
        case .record(let record):
            if record.address == name.address { table.cacheReplay.lateEvent(on: name).map(broadcast) }
        case .announcement: if handle === home { send(event, from: handle, except: []) }
        case .seen, .task: break
        }
    }

    /// A socket on both of a room's channels counts once.
    func viewerCount(through handle: RoomHandle) -> Int {
        guard handle === home, let statsChannel = meaning?.statsChannel else { return 0 }
        guard statsChannel != name, let other = table[statsChannel] else { return audience.group.count }
        return memberships.keys.count { !other.audience.group.contains($0) }
    }

    func roomEnded(because reason: Refusal) {
        context.welcomes.forEach(Set(audience.group.sockets + memberships.keys).union(waiting)) { [name] in
            ($0.delegate as? PusherSocket)?.drop(name, because: reason)
        }
    }

    func memberChanged(_ user: UserID) {
        if rosterText?.isUnwanted == true { rosterText = nil }
        rosterText?.refresh(user)
    }

    private func send(_ event: RoomEvent, from handle: RoomHandle, except skipped: [WebSocket]) {
        audience.group.withdraw(handle.withdrawnKey(by: event))
        let isForFollowers = handle === followed
        let frame =
            isForFollowers ? event.frameForFollowers(on: name, names: names) : event.frame(on: name, names: names)
        guard let frame else { return }
        audience.group.broadcast(
            text: frame, except: isForFollowers ? [] : skipped, replacing: handle.replacementKey(for: event))
    }

    private func sender(of event: RoomEvent) -> [WebSocket] {
        guard let except = event.except, let socket = context.socket(SignalOrigin(except).socket) else { return [] }
        return [socket]
    }

    private func awaitLoad(_ socket: WebSocket) {
        waiting.insert(socket)
        let isWaiting = { [weak self, meaning] in self?.waiting.contains(socket) == true && self?.meaning == meaning }
        context.hub.whenLoaded(scopes, while: isWaiting) { [weak self] in
            guard let self else { return }
            waiting.remove(socket)
            acknowledge(socket, as: nil)
            table.countChanged(of: self)
        }
    }

    private func admitted(_ socket: WebSocket) {
        guard let membership = memberships[socket] else { return }
        guard let roster, roster.state?.memberCount ?? 0 > RosterText.leastMembers else {
            return acknowledge(socket, as: membership)
        }
        let text =
            rosterText
            ?? RosterText(
                of: roster, columns: 2, on: context.loop, slicedWork: context.welcomes, encode: LargeRoster.cells)
        rosterText = text
        text.whenCurrent { [weak self] edition in
            guard let self, memberships[socket] === membership else { return }
            audience.group.send(
                text: LargeRoster.frame(on: name, edition, unlisted: membership.unlistedSelf), to: socket)
            welcome(socket, as: membership.user)
        }
    }

    private func acknowledge(_ socket: WebSocket, as membership: Membership?) {
        socket.send(text: ServerFrame.subscribed(name, roster: membership?.roster).encoded)
        welcome(socket, as: membership?.user)
    }

    private func welcome(_ socket: WebSocket, as user: UserID?) {
        audience.add(socket, of: user)
        table.cacheReplay.subscribed(socket, to: name)
        if meaning?.statsChannel == name, let score = home?.scoreForNewcomer() {
            RoomEvent.stats(score).frame(on: name, names: names).map(socket.send(text:))
        }
        guard let positions = (roster ?? followed)?.walkPositions() else { return }
        let group = audience.group
        let name = name
        let names = names
        let isForFollowers = roster == nil
        let isStillIn = { [weak self, membership = memberships[socket]] in
            group.contains(socket) && self?.memberships[socket] === membership
        }
        Welcome(positions, to: socket, slicedWork: context.welcomes, while: isStillIn) { position in
            let event = RoomEvent(position)
            let frame =
                isForFollowers ? event.frameForFollowers(on: name, names: names) : event.frame(on: name, names: names)
            if let frame { group.send(text: frame, to: socket) }
        }
    }
}
