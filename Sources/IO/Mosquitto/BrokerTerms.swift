/// What a broker's CONNACK allows.
struct BrokerTerms {
    /// How many of our QoS 1 messages may await their acknowledgement.
    let window: Int
    let keepalive: Int?
    let retains: Bool
    let maximumQoS: Int
    let hasSubscriptionIDs: Bool
    let largestPacket: Int?
    /// In seconds, if it is not what was asked for.
    let sessionExpiry: Int?
    var isSessionResumed = false

    /// Why a gateway cannot work on these terms.
    func shortcoming(for settings: BrokerSettings) -> String? {
        guard settings.holdsRooms else { return nil }
        // libmosquitto would quietly clear our retain flags.
        if !retains { return Self.refusal(reasonCode: 0x9A, by: settings) }
        if maximumQoS < 1 { return Self.refusal(reasonCode: 0x9B, by: settings) }
        return hasSubscriptionIDs ? nil : "it lacks MQTT 5 subscription identifiers. Use Mosquitto 2"
    }

    static func refusal(reasonCode: Int, by settings: BrokerSettings) -> String {
        let key = settings.section
        return switch reasonCode {
        case 0x01 where settings.version == .three: "it does not speak MQTT 3.1.1. Leave out \(key).protocol"
        case 0x01, 0x84:
            "it does not speak MQTT 5. " + (settings.holdsRooms ? "Use Mosquitto 2" : "Set \(key).protocol to 3.1.1")
        case 0x02, 0x85: "it refused the client id" + (settings.holdsRooms ? "" : ". Set \(key).client_id")
        case 0x03: "it says that it is unavailable"
        case 0x04, 0x05, 0x86, 0x87: "it refused the login. Check \(key).username and \(key).password"
        case 0x9A: "it does not keep retained messages, which presence needs. Set retain_available true"
        case 0x9B: "it allows only QoS 0. Set max_qos to 1 or 2"
        default: "it refused the connection: \(MQTTHandle.describe(reasonCode: reasonCode))"
        }
    }
}
