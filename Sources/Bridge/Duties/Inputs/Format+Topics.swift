import Formats
import Text

/// Where each family of devices publishes.
extension Format {
    /// For an input that gives no topic. Empty if the family has no custom.
    package var usualTopics: [String] {
        switch self {
        case .owntracks: ["owntracks/{user}/+"]
        case .zigbee2mqtt: ["zigbee2mqtt/{user}"]
        case .tasmota: ["tele/{user}/LWT", "stat/{user}/RESULT", "tele/{user}/SENSOR"]
        case .shelly: ["shellies/{user}/online", "{user}/online", "{user}/events/rpc"]
        case .esphome: ["{user}/status"]
        case .homie: ["homie/{user}/$state", "homie/5/{user}/$state"]
        case .traccar: ["positions", "events"]
        case .meshtastic:
            ["msh", "msh/+", "msh/+/+", "msh/+/+/+"].flatMap { [$0 + "/2/json/#", $0 + "/2/stat/{user}"] }
        case .gangway, .text, .pusher, .socketio, .videosdk, .geojson, .nmea: []
        }
    }

    /// A topic as written in bridge.yml, with those that go with it.
    package func topics(givenBy topic: String) -> [String] {
        if self == .owntracks && !topic.ends(with: "#") { return [topic, topic + "/info"] }
        guard self == .zigbee2mqtt else { return [topic] }
        let named = topic.contains(text: "{user") ? topic : topic.removing(suffix: "#").map { $0 + "{user}" } ?? topic
        return [named.replacingBytes(of: "/{user}", with: "/{user...}")]
    }

    /// The topic on which the family's hub says whether it is up.
    package func parent(givenBy topic: String) -> String? {
        guard self == .zigbee2mqtt, let base = topic.cut(at: "{")?.before, base.ends(with: "/"),
            topic.begins(with: base + "{user"),
            !base.contains(byte: "+")
        else { return nil }
        return base + "bridge/state"
    }

    var hasButtons: Bool { [.zigbee2mqtt, .tasmota, .shelly].contains(self) }
}
