import BrokerProtocol
import Crypto
import JSON
import MQTT
import Signals
import Text

/// The topics and payloads of Home Assistant's MQTT discovery. A room is a device, and so is each user in it.
struct Discovery {
    enum Component: String, CaseIterable {
        case presence = "binary_sensor"
        case tracker = "device_tracker"
        case events = "event"
        case members = "sensor"
    }

    /// A room, or a user in one.
    struct Device: Hashable {
        let room: RoomName
        var user: UserID?

        var components: [Component] { user == nil ? [.events, .members] : [.presence, .tracker] }

        /// Home Assistant allows few characters, so a digest keeps apart what they would confuse.
        var id: String {
            let name = user.map { "\(room)/\($0)" } ?? room.text
            return Discovery.slug(name) + "_" + Digest.md5(Bytes(name)).hex.prefix(10)
        }
    }

    private static let totals = [
        (key: "likes", name: "Total likes", value: "value_json.likes"),
        (key: "reactions", name: "Total reactions", value: "(value_json.reactions or {}).values() | sum"),
    ]

    private let prefix: String
    private let node: String
    private let topics: Topics

    init(prefix: String, topics: Topics) {
        self.prefix = prefix
        self.topics = topics
        node = "gangway_" + Self.slug(topics.root)
    }

    var birthTopic: String { prefix + "/status" }
    var configFilter: String { "\(prefix)/+/\(node)/+/config" }

    /// The tracker is announced only with `hasTracker`. Otherwise a button would get a tracker that never has a
    /// position.
    func configs(of device: Device, name: String?, hasTracker: Bool) -> [Publication] {
        device.components.filter { hasTracker || $0 != .tracker }.map { component in
            let entity = entity(component, state: topic(component, device, "state"))
            return config(of: entity, component.rawValue, on: topic(component, device, "config"), device, name: name)
        }
    }

    /// These read the room's own topic.
    func configs(ofTotalsIn room: RoomName) -> [Publication] {
        let device = Device(room: room)
        return Self.totals.map { key, name, value in
            let entity: JSONObject = [
                "name": name, "state_class": "total_increasing", "state_topic": topics.totals(room),
                "value_template": "{{ \(value) if value else 0 }}",
            ]
            return config(of: entity, key, on: totalsTopic(key, device), device, name: nil)
        }
    }

    private func config(of entity: JSONObject, _ key: String, on topic: String, _ device: Device, name: String?)
        -> Publication
    {
        let about: JSONObject = [
            "identifiers": ["\(node)_\(device.id)"], "manufacturer": "Gangway",
            "name": device.user.map { "\(name ?? $0.text) (\(device.room))" } ?? device.room.text,
            // By these a later leader knows whose entities it has found.
            "model": device.room, "serial_number": device.user,
        ]
        var config = entity
        config["unique_id"] = .string("\(node)_\(device.id)_\(key)")
        config["availability_topic"] = .string(topics.status)
        config["device"] = about.json
        return Publication(topic, config.encoded(), retained: true)
    }

    func removals(ofTotalsIn room: RoomName) -> [Publication] {
        Self.totals.map { .deletion(of: totalsTopic($0.key, Device(room: room))) }
    }

    func isOfTotals(config topic: String) -> Bool { Self.totals.contains { topic.ends(with: "_\($0.key)/config") } }

    func isTracker(config topic: String) -> Bool { topic.begins(with: "\(prefix)/\(Component.tracker.rawValue)/") }

    /// With the name that it was announced under.
    func device(inConfig payload: Bytes) -> (device: Device, name: String?)? {
        guard let about = (try? JSONValue(parsing: payload))?["device"],
            let room = about["model"]?.string.flatMap(RoomName.init)
        else { return nil }
        let device = Device(room: room, user: about["serial_number"]?.string.flatMap(UserID.init))
        return (device, about["name"]?.string?.removing(suffix: " (\(room))"))
    }

    func removals(of device: Device) -> [Publication] {
        ["config", "state"].flatMap { leaf in device.components.map { .deletion(of: topic($0, device, leaf)) } }
    }

    func presence(of device: Device, isOnline: Bool) -> Publication {
        Publication(topic(.presence, device, "state"), Bytes(isOnline ? "ON" : "OFF"), retained: true)
    }

    /// Home Assistant keeps the last place if the coordinates are left out, and forgets it if they are null.
    func position(of device: Device, _ position: Position?) -> Publication {
        let attributes: JSONObject = [
            "latitude": position?.lat.json ?? JSONValue.null, "longitude": position?.lon.json ?? JSONValue.null,
            "gps_accuracy": position?.accuracy,
        ]
        return Publication(topic(.tracker, device, "state"), attributes.encoded(), retained: true)
    }

    func members(of device: Device, _ count: Int) -> Publication {
        Publication(topic(.members, device, "state"), Bytes(String(count)), retained: true)
    }

    func event(of device: Device, _ signal: Signal, emoji: String?) -> Publication {
        let event: JSONObject = ["event_type": signal.kind.rawValue, "user": signal.user, "emoji": emoji]
        return Publication(topic(.events, device, "state"), event.encoded())
    }

    private func entity(_ component: Component, state: String) -> JSONObject {
        switch component {
        case .presence: ["name": "Presence", "device_class": "presence", "state_topic": state]
        case .tracker: ["name": "Location", "source_type": "gps", "json_attributes_topic": state]
        case .events: ["name": "Likes and reactions", "event_types": ["like", "reaction"], "state_topic": state]
        case .members: ["name": "Members", "state_class": "measurement", "state_topic": state]
        }
    }

    private func topic(_ component: Component, _ device: Device, _ leaf: String) -> String {
        "\(prefix)/\(component.rawValue)/\(node)/\(device.id)/\(leaf)"
    }

    private func totalsTopic(_ key: String, _ device: Device) -> String {
        "\(prefix)/sensor/\(node)/\(device.id)_\(key)/config"
    }

    private static func slug(_ text: String) -> String {
        String(decoding: text.utf8.prefix(48).map { $0.isLetter || $0.isDigit ? $0 : UInt8(ascii: "_") }, as: UTF8.self)
    }
}
