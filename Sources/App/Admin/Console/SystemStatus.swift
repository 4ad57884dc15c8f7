import Containers
import JSON
import Rooms
import Signals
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
            "rooms": busiestRooms(overview, hub: hub), "roomCount": hub.roomList.count,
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
        var busiest: [(name: RoomName, size: Int)] = []
        for room in [AnySequence(hub.roomList.all), AnySequence(overview.namedRooms.sorted())].joined() {
            let size = max(hub.memberCount(in: room), hub.positionCount(in: room), hub.viewerCount(in: room))
            let rank = busiest.partitionPoint { $0.size >= size }
            guard rank < Self.roomsListed, !busiest.contains(where: { $0.name == room }) else { continue }
            busiest.insert((room, size), at: rank)
            if busiest.count > Self.roomsListed { busiest.removeLast() }
        }
        return busiest.map { room, size in
            let viewers = hub.rules.audience(of: room).countsViewers ? hub.viewerCount(in: room) : nil
            return ["room": room, "members": hub.memberCount(in: room), "viewers": viewers, "size": size]
        }
    }
}
