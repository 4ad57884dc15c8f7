import JSON
import Rooms
import Telemetry
import Time

/// The gateways, the broker and the rates, as the console shows them.
struct SystemStatus {
    private static let roomsListed = 50

    private let metrics: Metrics
    private var last = (time: Seconds(0), heard: 0, published: 0)
    private var rates = (heard: 0.0, published: 0.0)

    init(metrics: Metrics) { self.metrics = metrics }

    mutating func restart(at now: Seconds) {
        last = (now, metrics.total("signals_total"), metrics.total("mqtt_published_total"))
        rates = (0, 0)
    }

    /// Once a second has passed, takes new rates and gives the time that they cover.
    mutating func measure(at now: Seconds) -> Seconds? {
        let before = last
        let elapsed = now - last.time
        guard elapsed >= 1 else { return nil }
        restart(at: now)
        rates = (Double(last.heard - before.heard) / elapsed, Double(last.published - before.published) / elapsed)
        return elapsed
    }

    func message(_ overview: any Overview, hub: Hub, for access: Access) -> JSONObject {
        var message: JSONObject = [
            "type": "status", "state": overview.readiness.rawValue, "now": hub.scheduler.wall.milliseconds,
            "leads": hub.standing == .leading, "knowsAllRooms": hub.isLoaded(.everything),
            "rooms": busiestRooms(overview, hub: hub),
            "inputs": overview.inputStatuses.map { $0.fields(for: access) },
            "receivers": overview.receiverStatuses.map { $0.fields(for: access) },
            "brokers": overview.otherBrokerStatuses.map { $0.fields(for: access) },
        ]
        guard access == .full else { return message }
        let system: JSONObject = [
            "broker": overview.brokerURL, "heard": rates.heard, "published": rates.published,
            "lost": metrics.total("mqtt_unsent_total") + metrics.total("mqtt_dropped_by_broker_total"),
            "connections": metrics.total("connections"), "members": metrics.total("members"),
            "gateways": overview.gateways.map {
                ["run": $0.run, "leads": $0.leads, "isThis": $0.isThis] as JSONObject
            },
        ]
        message["system"] = system.json
        return message
    }

    private func busiestRooms(_ overview: any Overview, hub: Hub) -> [JSONObject] {
        let rooms = overview.rooms.map { room in
            let members = hub.state(of: .room(room))?.memberCount ?? 0
            return (name: room, members: members, size: max(members, hub.positionCount(in: room)))
        }
        return rooms.sorted { $0.size == $1.size ? $0.name < $1.name : $0.size > $1.size }.prefix(Self.roomsListed)
            .map { ["room": $0.name, "members": $0.members, "size": $0.size] }
    }
}
