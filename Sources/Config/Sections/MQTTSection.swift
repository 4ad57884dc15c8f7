import Bridge
import Net
import Text
import Time

extension BridgeSettings {
    mutating func readConnection(_ section: Section) {
        let url = section.value("url", .url(schemes: ["mqtt", "mqtts"], example: "mqtt://127.0.0.1:1883"))
        broker.url = url ?? broker.url
        broker.username = section.value("username", .text)
        broker.password = section.value("password", .secret)
        broker.authority = section.value("ca", .file)
        broker.identity = TLSIdentity(section)
        section.set(&broker.keepalive, "keepalive", .keepalive)
        section.set(&root, "root", .root)

        if broker.password != nil, !section.has("username") {
            section.complain(about: "password", "has no username", "Add 'username' beside it.")
        }
        if !broker.url.isSecure, url != nil || !section.has("url"), broker.authority != nil || broker.identity != nil {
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

extension String {
    /// Whether a client may publish to it.
    var isTopicName: Bool {
        !begins(with: "$") && utf8.count <= 1024
            && !unicodeScalars.contains {
                $0 == "+" || $0 == "#" || $0.properties.generalCategory == .control
                    || $0.properties.isNoncharacterCodePoint
            }
    }
}
