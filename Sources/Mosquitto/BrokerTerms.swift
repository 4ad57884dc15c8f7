/// What a broker's CONNACK allows.
struct BrokerTerms {
    /// How many of our QoS 1 messages may await their acknowledgement.
    let window: Int
    let keepalive: Int?
    let retains: Bool
    let maximumQoS: Int
    let hasSubscriptionIDs: Bool
    let largestPacket: Int?

    /// Why a gateway cannot work on these terms.
    var shortcoming: String? {
        // libmosquitto would quietly clear our retain flags.
        if !retains { return Self.refusal(reasonCode: 0x9A) }
        if maximumQoS < 1 { return Self.refusal(reasonCode: 0x9B) }
        return hasSubscriptionIDs ? nil : "it lacks MQTT 5 subscription identifiers. Use Mosquitto 2"
    }

    static func refusal(reasonCode: Int) -> String {
        switch reasonCode {
        case 0x01, 0x84: "it does not speak MQTT 5. Use Mosquitto 2"
        case 0x04, 0x05, 0x86, 0x87: "it refused the login. Check mqtt.username and mqtt.password"
        case 0x9A: "it does not keep retained messages, which presence needs. Set retain_available true"
        case 0x9B: "it allows only QoS 0. Set max_qos to 1 or 2"
        default: "it refused the connection: \(MQTTHandle.describe(reasonCode: reasonCode))"
        }
    }
}
