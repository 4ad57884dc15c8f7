import Formats
import JSON
import Rooms
import Signals
import Text
import Time

extension DoorID {
    /// No door of bridge.yml, so no room's lists or crowd rate apply to it.
    static let console = DoorID("console")
}

/// A room that consoles have open.
final class WatchedRoom: RoomListener {
    private static let sanctionsListed = 200

    let name: RoomName
    private(set) var handle: RoomHandle?
    var viewers: [Viewer] = []
    private let hub: Hub
    private unowned let overview: any Overview
    private var sample = SignalSample()
    private var cheers = (likes: 0, reactions: 0)
    private var toldAlerts: Int?
    /// False until a tick has found the room loaded, so that a load is walked in slices and not told as events.
    private(set) var hasAudience = false

    init(_ name: RoomName, hub: Hub, overview: any Overview) {
        self.name = name
        self.hub = hub
        self.overview = overview
        handle = hub.open(.room(name), as: .console, listener: self)
        hasAudience = isLoaded
    }

    var isLoaded: Bool { hub.isLoaded(.place(.room(name))) }

    var zonesMessage: Bytes {
        let shapes = overview.zoneShapes(of: name)
        return Bytes(#"{"type":"zones","shapes":"#) + (shapes.isEmpty ? Bytes("null") : shapes) + Bytes("}")
    }

    func walkUsers() -> AnyIterator<UserID> { hub.walkUsers(in: name) }

    func view(of user: UserID) -> UserView {
        var view = UserView(user: user)
        guard let state = handle?.state else { return view }
        view.member = state.member(user)
        view.location = state.position(of: user)
        view.zones = state.zones(of: user)
        if !view.isHere { view.lastSeen = state.lastSeen(of: user) }
        if view.location != nil, let instant = overview.lastReport(ofPosition: RoomUser(user, in: name)) {
            view.reportedAt = Timestamp(seconds: hub.scheduler.wall.seconds - (hub.scheduler.now - instant))
        }
        return view
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        if let signal = event.signal { sample.add(signal) }
        switch event {
        case .like: cheers.likes += 1
        case .reaction: cheers.reactions += 1
        case .moved(let signal, _), .joined(let signal), .left(let signal): memberChanged(signal.user)
        case .positionEnded(let user, _), .seen(let user): memberChanged(user)
        case .zone(let crossing): memberChanged(crossing.user)
        case .doorEvent, .record, .subscribers, .stats, .announcement, .task: break
        }
    }

    func memberChanged(_ user: UserID) { for viewer in viewers { viewer.listing.note(user) } }

    func tick() {
        if isLoaded, !hasAudience { for viewer in viewers { viewer.listing.walkRoom() } }
        hasAudience = isLoaded
        if !sample.isEmpty {
            tell { access in sample.message { forms(of: $0, for: access) }.encoded() }
            sample = SignalSample()
        }
        for viewer in viewers { viewer.tick(at: hub.scheduler.now) }
    }

    /// Makes the message once for each access that a viewer has. Nil is for an access that is not told.
    func tell(_ message: (Access) -> Bytes?) {
        for access in Set(viewers.map(\.access)) {
            guard let text = message(access) else { continue }
            for viewer in viewers where viewer.access == access { viewer.socket.send(text: text) }
        }
    }

    func tellIfChanged(_ alerts: RecentAlerts) {
        guard alerts.version(of: name) != toldAlerts else { return }
        toldAlerts = alerts.version(of: name)
        let message = alerts.message(of: name).encoded()
        tell { _ in message }
    }

    /// The system's status, with the room's own. The rates cover `elapsed`.
    func status(adding system: JSONObject, for access: Access, over elapsed: Seconds) -> Bytes {
        let own: JSONObject = [
            "members": handle?.state?.memberCount ?? 0, "positions": hub.positionCount(in: name),
            "likes": Double(cheers.likes) / elapsed, "reactions": Double(cheers.reactions) / elapsed,
            "remembers": hub.rules.audience(of: name).remember > 0,
            "score": hub.rules.audience(of: name).keepsTotals ? hub.score(of: name).fields : nil,
            "sanctions": access == .full ? sanctions : [],
            "isManaged": hub.rules.isManaged(name), "exists": hub.exists(name) || !isLoaded,
            "settings": access == .full ? hub.rules.settings(of: name)?.fields : nil,
        ]
        return JSONObject(fields: system.fields + own.fields).encoded()
    }

    private var sanctions: [JSONObject] {
        let own = hub.bans.keys(in: name).prefix(Self.sanctionsListed).sorted { $0.user < $1.user }
        let global = hub.globalBans.walkKeys().prefix(Self.sanctionsListed).sorted()
        let mark = JSONObject.Field("isGlobal", .bool(true))
        return own.compactMap { hub.bans[$0]?.fields(on: $0.user) }
            + global.compactMap { user in
                hub.globalBans[user].map { JSONObject(fields: $0.fields(on: user).fields + [mark]) }
            }
    }

    /// Nil lifts it.
    func impose(_ sanction: Sanction?, on user: UserID, isGlobal: Bool, _ delivery: Delivery) throws(Refusal) {
        guard !isGlobal else { return try hub.globalBans.publish(sanction, for: user, delivery) }
        try hub.checkExists(.room(name))
        try hub.bans.publish(sanction, for: RoomUser(user, in: name), delivery)
    }

    func restartRates() { cheers = (0, 0) }

    /// A door's form names its channel or meeting, which may be all that it takes to enter.
    private func forms(of signal: Signal, for access: Access) -> JSONObject {
        let payload = SignalPayload.write(signal, room: name).text ?? ""
        var forms: JSONObject = ["mqtt": overview.topic(of: signal, in: name) + "\n" + payload]
        guard access == .full else { return forms }
        for (door, text) in overview.previews(of: signal, in: name) { forms[door.description] = text.json }
        return forms
    }
}
