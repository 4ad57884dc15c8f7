import Config
import Mosquitto
import Net
import Text
import Time

extension BridgeSettings {
    /// Reads `mqtt`, `presence` and `location`.
    package init(_ file: Section) {
        self.init()
        file.live.group("mqtt") { section in
            broker = BrokerSettings(section)
            section.fixed(&presence.root, "root", .root)
        }
        file.live.group("presence") { $0.live.set(&presence.wills, "wills", .integer(0...1_000_000)) }
        file.live.group("location") { presence.locationTTL = $0.live.value("ttl", .duration) }
    }
}

extension BrokerSettings {
    fileprivate init(_ section: Section) {
        self.init()
        section.fixed(&nodes, "url", .list(of: .url(schemes: ["mqtt", "mqtts"], example: "mqtt://127.0.0.1:1883")))
        if nodes.isEmpty {
            section.complain(about: "url", "is an empty list", "Name at least one node of the broker.")
            nodes = Self().nodes
        }
        if nodes.contains(where: { $0.isSecure != nodes[0].isSecure }) {
            section.complain(
                about: "url", "mixes mqtt:// and mqtts://, so a failure could end TLS", "Use one of them for all nodes."
            )
        }
        let isURLUsable = !section.hasProblems
        // One broker's login must not be shown to another.
        username = section.fixed("username", with: "mqtt.url") { $0.value("username", .text) }
        password = section.fixed("password", with: "mqtt.url") { $0.value("password", .foreignSecret) }
        authority = section.fixed("ca", with: "mqtt.url") { $0.value("ca", .file) }
        identity = section.fixed("cert and key", with: "mqtt.url") { TLSIdentity($0) }
        section.live.set(&keepalive, "keepalive", .keepalive)

        if password != nil, username == nil, !section.has("username") {
            section.complain(about: "password", "has no username", "Add 'username' beside it.")
        }
        if !nodes[0].isSecure, isURLUsable, authority != nil || identity != nil {
            section.complain(about: "url", "is not TLS, so its certificates would go unused", "Write mqtts://.")
        }
    }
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
