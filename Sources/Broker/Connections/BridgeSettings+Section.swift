import Config
import Mosquitto
import Net
import Signals
import Text
import Time

extension BridgeSettings {
    /// Reads `mqtt`, `brokers`, `presence` and `location`.
    package init(_ file: Section) {
        self.init()
        file.live.group("mqtt") { section in
            broker = BrokerSettings(section)
            section.fixed(&presence.root, "root", .root)
            section.live.set(&backlog, "backlog", .backlog)
        }
        file.live.group("brokers") { $0.live.eachSection { otherBrokers.append(OtherBrokerSettings($0, $1)) } }
        file.live.group("presence") { $0.live.set(&presence.wills, "wills", .integer(0...1_000_000)) }
        file.live.group("location") { presence.locationTTL = $0.live.value("ttl", .duration) }
    }
}

extension BrokerSettings {
    fileprivate init(_ section: Section) {
        self.init()
        section.fixed(&nodes, "url", .nodes)
        let isURLUsable = !section.hasProblems
        // One broker's login must not be shown to another.
        username = section.fixed("username", with: "mqtt.url") { $0.value("username", .text) }
        password = section.fixed("password", with: "mqtt.url") { $0.value("password", .foreignSecret) }
        authority = section.fixed("ca", with: "mqtt.url") { $0.value("ca", .file) }
        identity = section.fixed("cert and key", with: "mqtt.url") { TLSIdentity($0) }
        readRest(of: section, isURLUsable: isURLUsable)
    }

    fileprivate mutating func readRest(of section: Section, isURLUsable: Bool) {
        section.live.set(&keepalive, "keepalive", .keepalive)
        if password != nil, username == nil, !section.has("username") {
            section.complain(about: "password", "has no username", "Add 'username' beside it.")
        }
        if !nodes[0].isSecure, isURLUsable, authority != nil || identity != nil {
            section.complain(about: "url", "is not TLS, so its certificates would go unused", "Write mqtts://.")
        }
    }
}

extension OtherBrokerSettings {
    fileprivate init(_ name: String, _ section: Section) {
        self.init(name: name, broker: BrokerSettings())
        broker.section = "brokers." + name
        broker.holdsRooms = false
        broker.nodes = section.live.require("url", .nodes) ?? broker.nodes
        let isURLUsable = !section.hasProblems
        broker.username = section.live.value("username", .text)
        broker.password = section.live.value("password", .foreignSecret)
        broker.authority = section.live.value("ca", .file)
        broker.identity = TLSIdentity(section.live)
        broker.readRest(of: section, isURLUsable: isURLUsable)
        section.live.set(&broker.version, "protocol", .version)
        clientID = section.live.value("client_id", .text)
        section.live.set(&qos, "qos", .integer(0...1))
        section.live.set(&backlog, "backlog", .backlog)
        if RoomName(name) == nil {
            section.complain(
                about: "url", "is under a name that cannot be a label",
                "Name the broker with letters, digits, '_' and '-'.")
        }
    }
}

extension ValueType<[Endpoint]> {
    fileprivate static var nodes: Self {
        Self.list(of: .url(schemes: ["mqtt", "mqtts"], example: "mqtt://127.0.0.1:1883")).map {
            nodes throws(Complaint) in
            guard let first = nodes.first else {
                throw Complaint("is an empty list", "Name at least one node of the broker.")
            }
            guard nodes.allSatisfy({ $0.isSecure == first.isSecure }) else {
                throw Complaint(
                    "mixes mqtt:// and mqtts://, so a failure could end TLS", "Use one of them for all nodes.")
            }
            return nodes
        }
    }
}

extension ValueType<BrokerSettings.Version> {
    fileprivate static var version: Self {
        .scalar(.text, "5 or 3.1.1") {
            BrokerSettings.Version(rawValue: $0.trimmed.removing(suffix: ".0") ?? $0.trimmed)
        }
    }
}

extension ValueType<Seconds> {
    fileprivate static var backlog: Self { .duration(0...7 * 86_400) }
}

extension ValueType<Int> {
    fileprivate static var keepalive: Self { ValueType<Seconds>.duration(5...65_535).map { Int($0.rounded()) } }
}

extension ValueType<String> {
    fileprivate static var root: Self {
        .scalar(.text, "topic levels such as live or acme/live: none empty, no + # { or }, and no $ first") { root in
            let isLegal = root.isTopicName && root.utf8.count <= 256 && !root.utf8.contains { $0 == "{" || $0 == "}" }
            return isLegal && !root.fields(separatedBy: "/").contains("") ? root : nil
        }
    }
}
