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
        let (before, elapsed) = (last, now - last.time)
        guard elapsed >= 1 else { return nil }
        restart(at: now)
        rates = (Double(last.heard - before.heard) / elapsed, Double(last.published - before.published) / elapsed)
        return elapsed
    }

    func message(_ overview: any Overview, hub: Hub, likes: Double, reactions: Double) -> JSONObject {
        let rooms = overview.rooms.map { (room: $0, members: hub.state(of: .room($0))?.memberCount ?? 0) }.sorted {
            $0.members > $1.members
        }
        return [
            "type": "status", "state": overview.readiness.rawValue, "broker": overview.brokerURL, "likes": likes,
            "reactions": reactions, "heard": rates.heard, "published": rates.published,
            "lost": metrics.total("mqtt_unsent_total") + metrics.total("mqtt_dropped_by_broker_total"),
            "connections": metrics.total("connections"), "members": metrics.total("members"),
            "gateways": overview.gateways.map {
                ["run": $0.run, "leads": $0.leads, "isThis": $0.isThis] as JSONObject
            },
            "brokers": overview.otherBrokerStates.map { ["name": $0.name, "state": $0.state] as JSONObject },
            "rooms": rooms.prefix(Self.roomsListed).map { ["room": $0.room, "members": $0.members] as JSONObject },
        ]
    }
}
