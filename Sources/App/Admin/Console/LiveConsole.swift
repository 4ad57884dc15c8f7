import JSON
import Net
import Rooms
import Signals
import Telemetry
import Text
import Time

/// Feeds the consoles that are open: a room's changes ten times a second, and the system's state once.
/// With none open it does nothing but remember the last few refusals and alerts.
package final class LiveConsole {
    static let viewerLimit = 16
    /// So that those who only watch cannot keep an operator out.
    private static let watcherLimit = 14
    private static let interval: Seconds = 0.1

    private let hub: Hub
    private unowned let overview: any Overview
    private let loop: EventLoop
    private let fanout: Fanout
    private let alerts: RecentAlerts
    private var status: SystemStatus
    private var rooms: [RoomName: WatchedRoom] = [:]
    private var refusals = RecentRefusals()
    private var hasNewRefusals = false
    private var roomsWithNewZones: Set<RoomName> = []
    /// A page draws every shape again each time.
    private var nextZones: Seconds = 0
    private lazy var timer = Timer(loop) { [unowned self] in tick() }

    init(hub: Hub, overview: any Overview, loop: EventLoop, metrics: Metrics) {
        self.hub = hub
        self.overview = overview
        self.loop = loop
        fanout = Fanout(loop)
        status = SystemStatus(metrics: metrics)
        alerts = RecentAlerts(hub: hub)
        hub.observeAll(alerts)
        hub.whenForgetting(alerts.forget)
        hub.zones.observe { [unowned self] in if rooms[$0.key.room] != nil { roomsWithNewZones.insert($0.key.room) } }
    }

    package func refused(topic: String, reason: Refusal) {
        refusals.add(topic: topic, reason: reason.description, at: loop.wall)
        hasNewRefusals = true
    }

    package func closeAll() { closeAll { _ in false } }

    func closeAll(except isHonoured: (AdminLogin) -> Bool) {
        for viewer in viewers where !isHonoured(viewer.login) { viewer.socket.close(code: 1001) }
    }

    /// A reload may have changed them.
    func showZonesAgain() { roomsWithNewZones = Set(rooms.keys) }

    private func showNewZones() {
        guard !roomsWithNewZones.isEmpty, loop.now >= nextZones else { return }
        for room in roomsWithNewZones.compactMap({ rooms[$0] }) {
            let zones = room.zonesMessage
            room.tell { _ in zones }
        }
        roomsWithNewZones = []
        nextZones = loop.now + 1
    }

    func accept(_ exchange: HTTPExchange, with login: AdminLogin, settings: AdminSettings) {
        let access = login.access
        guard let name = exchange.request.query["room"].flatMap(RoomName.init) else {
            return exchange.respond(.text(RoomName.rule + "\n", status: 400))
        }
        guard let socket = exchange.upgrade(into: fanout) else { return }
        let watchers = viewers.count { $0.access == .watching }
        // A page can read a close code, but not the status of a refused handshake.
        guard viewers.count < Self.viewerLimit, access == .full || watchers < Self.watcherLimit else {
            return socket.close(code: 1013, reason: "\(viewers.count) consoles are open already")
        }
        if rooms.isEmpty {
            status.restart(at: loop.now)
            timer.start(after: Self.interval)
        }
        let room = rooms[name] ?? WatchedRoom(name, hub: hub, overview: overview)
        rooms[name] = room
        // It lists every room, and shows every refusal.
        hub.watch(.everything)
        let slicedWork = SlicedWork(.welcomes, on: loop)
        room.viewers.append(
            Viewer(socket, with: login, room: room, slicedWork: slicedWork) { [weak self] in self?.remove($0) })
        socket.send(text: greeting(to: name, for: access, settings: settings).encoded())
        let system = status.message(overview, hub: hub, for: access)
        socket.send(text: room.status(adding: system, for: access, over: 1))
        socket.send(text: room.zonesMessage)
        socket.send(text: alerts.message(of: name).encoded())
        if access == .full { socket.send(text: refusals.message.encoded()) }
    }

    private var viewers: [Viewer] { rooms.values.flatMap(\.viewers) }

    private func remove(_ viewer: Viewer) {
        hub.unwatch(.everything)
        viewer.room.viewers.removeAll { $0 === viewer }
        if viewer.room.viewers.isEmpty { rooms.removeValue(forKey: viewer.room.name)?.handle?.close() }
    }

    private func greeting(to room: RoomName, for access: Access, settings: AdminSettings) -> JSONObject {
        [
            "type": "room", "room": room, "root": overview.root, "version": overview.version,
            "trackSeconds": access == .full ? Int(hub.rules.audience(of: room).tracks) : 0,
            "isWatching": access == .watching, "options": access == .full ? overview.brokerOptions : [],
            "tiles": settings.tiles.map { ["url": $0, "attribution": settings.tilesAttribution] as JSONObject },
        ]
    }

    private func tick() {
        showNewZones()
        for room in rooms.values { room.tick() }
        if let elapsed = status.measure(at: loop.now) { tellStatus(over: elapsed) }
        if !rooms.isEmpty { timer.start(after: Self.interval) }
    }

    private func tellStatus(over elapsed: Seconds) {
        var systems: [Access: JSONObject] = [:]
        for access in Set(viewers.map(\.access)) { systems[access] = status.message(overview, hub: hub, for: access) }
        let refused = hasNewRefusals ? refusals.message.encoded() : nil
        hasNewRefusals = false
        for room in rooms.values {
            room.tell { access in systems[access].map { room.status(adding: $0, for: access, over: elapsed) } }
            room.tell { $0 == .full ? refused : nil }
            room.tellIfChanged(alerts)
            room.restartRates()
        }
    }
}
