import Config
import Gateway
import Text
import Time

/// What a reload may change in the file of a `KeeperSchedule`.
struct KeeperRules {
    /// The first level of the retained outputs' topics, or nil for no such rules.
    var folder: String? = "first"
    /// The latitude of the zone, or nil for none.
    var depot: Int? = 1
    var remember = 3600

    mutating func change(by random: inout SeededGenerator) {
        switch random.number(0...2) {
        case 0: folder = random.pick(["first", "second", nil])
        case 1: depot = random.pick([1, 2, nil])
        default: remember = random.pick([3600, 20])
        }
    }

    func configuration() throws -> Configuration {
        let zones =
            depot.map { "{ depot: { lat: \($0), lon: 1, radius: 80 } }" } ?? "{ far: { lat: 50, lon: 1, radius: 80 } }"
        var outputs = [
            "signals: [presence, zone], url: 'http://127.0.0.1:9/', payload: '{room}/{user}/{signal}{zone} {event}'",
            "signals: presence, topic: 'plain/{room}/{user}', payload: '{event}'",
        ]
        for broker in ["", "broker: acme, "] {
            let retained = broker + "retain: true, "
            outputs.append(retained + "signals: presence, topic: 'here/{room}/{user}', payload: '{event}'")
            outputs.append(retained + "signals: stats, topic: 'counts/{room}', payload: '{members} {likes}'")
            guard let folder else { continue }
            outputs.append(retained + "signals: location, topic: '\(folder)/pins/{room}/{user}', payload: '{lat}'")
            outputs.append(retained + "signals: zone, topic: '\(folder)/{zone}/{room}/{user}', payload: '{event}'")
        }
        let room = "{ totals: true, presence: { remember: \(remember)s }, zones: \(zones) }"
        let yaml = """
            brokers: { acme: { url: 'mqtt://127.0.0.1:9' } }
            rooms: { lobby: \(room), yard: \(room) }
            inputs: [{ topic: 'fleet/{room}/{user}', signal: presence }]
            outputs: [\(outputs.map { "{ \($0) }" }.joined(separator: ", "))]
            """
        return try ConfigFile<Configuration>(Bytes(yaml), path: "bridge.yml", environment: [:]).settings
    }
}
