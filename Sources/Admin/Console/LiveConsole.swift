import Formats
import JSON
import Net
import Signals
import Telemetry
import Time

/// Feeds the consoles that are open: a room's changes ten times a second, and the system's state once.
/// With none open it does nothing but remember the last few refusals.
package final class LiveConsole: HubListener {
    private final class WatchedRoom {
        let audience: Audience
        var changes = RoomChanges()
        var (likes, reactions) = (0, 0)

        init(_ fanout: Fanout) { audience = Audience(fanout) }
    }

    static let viewerLimit = 16
    private static let interval: Seconds = 0.1
    private static let refusalsKept = 20

    private let hub: any Hub
    private unowned let overview: any Overview
    private let loop: EventLoop
    private let fanout: Fanout
    private var status: SystemStatus
    private var rooms: [RoomName: WatchedRoom] = [:]
    private var viewers: [ObjectIdentifier: Viewer] = [:]
    private var refusals: [JSONObject] = []
    private var untoldRefusals = 0
    private lazy var timer = Timer(loop) { [unowned self] in tick() }

    init(hub: any Hub, overview: any Overview, loop: EventLoop, metrics: Metrics) {
        (self.hub, self.overview, self.loop) = (hub, overview, loop)
        (fanout, status) = (Fanout(loop), SystemStatus(metrics: metrics))
    }

    package func hear(_ event: HubEvent) {
        guard !rooms.isEmpty else { return }
        switch event {
        case .signal(let signal, let room, _), .presence(let signal, .room(let room)):
            guard let watched = rooms[room] else { return }
            watched.changes.add(signal)
            if signal.kind == .like { watched.likes += 1 }
            if signal.kind == .reaction { watched.reactions += 1 }
        case .presence, .doorEvent, .record, .tallyChanged, .leadership: break
        }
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
        viewers[ObjectIdentifier(socket)] = Viewer(socket, room: room, hub: hub) { [weak self] in self?.remove($0) }
        let watched = rooms[room] ?? WatchedRoom(fanout)
        rooms[room] = watched
        watched.audience.add(socket)
        socket.send(text: snapshot(of: room, settings: settings).encoded())
        socket.send(text: status.message(overview, hub: hub, likes: 0, reactions: 0).encoded())
        timer.start(after: Self.interval)
    }

    private func remove(_ viewer: Viewer) {
        viewers[ObjectIdentifier(viewer.socket)] = nil
        rooms[viewer.room]?.audience.remove(viewer.socket)
        if rooms[viewer.room]?.audience.isEmpty == true { rooms[viewer.room] = nil }
    }

    private func snapshot(of room: RoomName, settings: AdminSettings) -> JSONObject {
        [
            "type": "room", "room": room, "root": overview.root, "options": overview.brokerOptions,
            "version": overview.version,
            "tiles": settings.tiles.map { ["url": $0, "attribution": settings.tilesAttribution] as JSONObject },
            "members": hub.members(of: .room(room)).map(\.summary), "positions": hub.positions(in: room).map(\.summary),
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
            watched.audience.broadcast(
                text: status.message(overview, hub: hub, likes: likes, reactions: reactions).encoded())
            (watched.likes, watched.reactions) = (0, 0)
        }
        untoldRefusals = 0
        if !rooms.isEmpty { timer.start(after: Self.interval) }
    }

    private func forms(of signal: Signal, in room: RoomName) -> JSONObject {
        let payload = SignalPayload.write(signal, room: room).text ?? ""
        var forms: JSONObject = ["mqtt": overview.topic(of: signal, in: room) + "\n" + payload]
        for door in Door.allCases { forms[door.rawValue] = overview.message(of: door, for: signal, in: room).json }
        return forms
    }
}
