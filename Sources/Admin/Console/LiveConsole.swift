import Formats
import JSON
import Net
import Rooms
import Signals
import Telemetry
import Text
import Time

extension DoorID {
    /// No door of bridge.yml, so no room's lists or crowd rate apply to it.
    static let console = DoorID("console")
}

/// Feeds the consoles that are open: a room's changes ten times a second, and the system's state once.
/// With none open it does nothing but remember the last few refusals.
package final class LiveConsole {
    private final class WatchedRoom: RoomListener {
        let audience: Audience
        private(set) var handle: RoomHandle?
        var changes = RoomChanges()
        var (likes, reactions) = (0, 0)

        init(_ room: RoomName, hub: Hub, fanout: Fanout) {
            audience = Audience(fanout)
            handle = hub.open(.room(room), as: .console, listener: self)
        }

        func hear(_ event: RoomEvent, through handle: RoomHandle) {
            changes.add(event)
            if case .like = event { likes += 1 }
            if case .reaction = event { reactions += 1 }
        }
    }

    static let viewerLimit = 16
    private static let interval: Seconds = 0.1
    private static let refusalsKept = 20
    private static let sanctionsListed = 200

    private let hub: Hub
    private unowned let overview: any Overview
    private let loop: EventLoop
    private let fanout: Fanout
    private var status: SystemStatus
    private var rooms: [RoomName: WatchedRoom] = [:]
    private var viewers: [ObjectIdentifier: Viewer] = [:]
    private var refusals: [JSONObject] = []
    private var untoldRefusals = 0
    private lazy var timer = Timer(loop) { [unowned self] in tick() }

    init(hub: Hub, overview: any Overview, loop: EventLoop, metrics: Metrics) {
        (self.hub, self.overview, self.loop) = (hub, overview, loop)
        (fanout, status) = (Fanout(loop), SystemStatus(metrics: metrics))
    }

    package func refused(topic: String, reason: Refusal) {
        refusals =
            refusals.suffix(Self.refusalsKept - 1) + [
                ["topic": String(topic.prefix(200)), "reason": reason.description]
            ]
        untoldRefusals += 1
    }

    package func closeAll() { for viewer in viewers.values { viewer.socket.close(code: 1001) } }

    func accept(_ exchange: HTTPExchange, settings: AdminSettings) {
        guard let room = exchange.request.query["room"].flatMap(RoomName.init) else {
            return exchange.respond(.text(RoomName.rule + "\n", status: 400))
        }
        guard let socket = exchange.upgrade(into: fanout) else { return }
        // A page can read a close code, but not the status of a refused handshake.
        guard viewers.count < Self.viewerLimit else {
            return socket.close(code: 1013, reason: "\(Self.viewerLimit) consoles are open already")
        }
        if viewers.isEmpty { status.restart(at: loop.now) }
        // What is pending is in the newcomer's snapshot already.
        tick()
        let watched = rooms[room] ?? WatchedRoom(room, hub: hub, fanout: fanout)
        guard let handle = watched.handle else { return }
        // It lists every room, and shows every refusal.
        hub.watch(.everything)
        rooms[room] = watched
        viewers[ObjectIdentifier(socket)] = Viewer(socket, room: room, handle: handle) { [weak self] in self?.remove($0)
        }
        watched.audience.add(socket)
        socket.send(text: snapshot(of: room, state: handle.state, settings: settings).encoded())
        socket.send(text: status(of: room, watched, likes: 0, reactions: 0))
        timer.start(after: Self.interval)
    }

    private func remove(_ viewer: Viewer) {
        viewers[ObjectIdentifier(viewer.socket)] = nil
        hub.unwatch(.everything)
        rooms[viewer.room]?.audience.remove(viewer.socket)
        if rooms[viewer.room]?.audience.isEmpty == true { rooms.removeValue(forKey: viewer.room)?.handle?.close() }
    }

    private func snapshot(of room: RoomName, state: RoomState?, settings: AdminSettings) -> JSONObject {
        [
            "type": "room", "room": room, "root": overview.root, "options": overview.brokerOptions,
            "version": overview.version,
            "tiles": settings.tiles.map { ["url": $0, "attribution": settings.tilesAttribution] as JSONObject },
            "members": (state?.members ?? []).map(\.summary), "positions": (state?.positions ?? []).map(\.summary),
            "refusals": refusals,
        ]
    }

    private func tick() {
        let elapsed = status.measure(at: loop.now)
        let refused: JSONObject = ["type": "refusals", "refusals": Array(refusals.suffix(untoldRefusals))]
        for (room, watched) in rooms {
            if untoldRefusals > 0 { watched.audience.broadcast(text: refused.encoded()) }
            if !watched.changes.isEmpty {
                watched.audience.broadcast(text: watched.changes.message { forms(of: $0, in: room) }.encoded())
            }
            watched.changes = RoomChanges()
            guard let elapsed else { continue }
            let (likes, reactions) = (Double(watched.likes) / elapsed, Double(watched.reactions) / elapsed)
            watched.audience.broadcast(text: status(of: room, watched, likes: likes, reactions: reactions))
            (watched.likes, watched.reactions) = (0, 0)
        }
        untoldRefusals = 0
        if !rooms.isEmpty { timer.start(after: Self.interval) }
    }

    private func status(of room: RoomName, _ watched: WatchedRoom, likes: Double, reactions: Double) -> Bytes {
        var message = status.message(overview, hub: hub, likes: likes, reactions: reactions)
        if hub.rules.audience(of: room).keepsTotals { message["score"] = hub.score(of: room).fields.json }
        let sanctions = (watched.handle?.sanctions ?? [:]).prefix(Self.sanctionsListed).sorted { $0.key < $1.key }
        message["sanctions"] = sanctions.map { JSONObject(fields: [.init("user", $0.json)] + $1.fields.fields) }.json
        return message.encoded()
    }

    private func forms(of signal: Signal, in room: RoomName) -> JSONObject {
        let payload = SignalPayload.write(signal, room: room).text ?? ""
        var forms: JSONObject = ["mqtt": overview.topic(of: signal, in: room) + "\n" + payload]
        for (door, text) in overview.previews(of: signal, in: room) { forms[door.description] = text.json }
        return forms
    }
}
