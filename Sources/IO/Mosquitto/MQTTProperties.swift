import CMosquitto
import Glibc
import MQTT

/// Conversions to and from libmosquitto's property lists.
enum MQTTProperties {
    /// A fresh list, which the caller frees.
    static func list(for publication: Publication) -> OpaquePointer? {
        var list: OpaquePointer?
        if let expiry = publication.expiry {
            mosquitto_property_add_int32(&list, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL.code, UInt32(clamping: expiry))
        }
        for property in publication.properties {
            switch property.name {
            case Publication.responseTopicName:
                mosquitto_property_add_string(&list, MQTT_PROP_RESPONSE_TOPIC.code, property.value)
            case Publication.correlationName:
                let data = publication.correlation ?? []
                mosquitto_property_add_binary(
                    &list, MQTT_PROP_CORRELATION_DATA.code, data, UInt16(clamping: data.count))
            default:
                mosquitto_property_add_string_pair(&list, MQTT_PROP_USER_PROPERTY.code, property.name, property.value)
            }
        }
        return list
    }

    static func read(_ list: OpaquePointer?, into message: inout MQTTMessage) {
        var next = list
        while let property = next {
            var number: UInt32 = 0
            switch mosquitto_property_identifier(property) {
            case MQTT_PROP_SUBSCRIPTION_IDENTIFIER.code:
                mosquitto_property_read_varint(property, MQTT_PROP_SUBSCRIPTION_IDENTIFIER.code, &number, false)
                message.subscription = Int(number)
            case MQTT_PROP_MESSAGE_EXPIRY_INTERVAL.code:
                mosquitto_property_read_int32(property, MQTT_PROP_MESSAGE_EXPIRY_INTERVAL.code, &number, false)
                message.content.expiry = Int(number)
            case MQTT_PROP_USER_PROPERTY.code:
                var (name, value): (UnsafeMutablePointer<CChar>?, UnsafeMutablePointer<CChar>?)
                mosquitto_property_read_string_pair(property, MQTT_PROP_USER_PROPERTY.code, &name, &value, false)
                message.content.properties.append(UserProperty(name: take(name), value: take(value)))
            case MQTT_PROP_RESPONSE_TOPIC.code:
                var topic: UnsafeMutablePointer<CChar>?
                mosquitto_property_read_string(property, MQTT_PROP_RESPONSE_TOPIC.code, &topic, false)
                message.content.responseTopic = take(topic)
            case MQTT_PROP_CORRELATION_DATA.code:
                var data: UnsafeMutableRawPointer?
                var length: UInt16 = 0
                mosquitto_property_read_binary(property, MQTT_PROP_CORRELATION_DATA.code, &data, &length, false)
                defer { free(data) }
                message.content.correlation = Array(
                    UnsafeRawBufferPointer(start: data, count: data == nil ? 0 : Int(length)))
            default: break
            }
            next = mosquitto_property_next(property)
        }
    }

    static func terms(inConnack list: OpaquePointer?) -> BrokerTerms {
        var window: UInt16 = 20
        var retains: UInt8 = 1
        var maximumQoS: UInt8 = 2
        var hasIdentifiers: UInt8 = 1
        var sessionExpiry = UInt32.max
        mosquitto_property_read_int32(list, MQTT_PROP_SESSION_EXPIRY_INTERVAL.code, &sessionExpiry, false)
        var keepalive: UInt16 = 0
        var largestPacket: UInt32 = 0
        mosquitto_property_read_int32(list, MQTT_PROP_MAXIMUM_PACKET_SIZE.code, &largestPacket, false)
        mosquitto_property_read_int16(list, MQTT_PROP_RECEIVE_MAXIMUM.code, &window, false)
        mosquitto_property_read_int16(list, MQTT_PROP_SERVER_KEEP_ALIVE.code, &keepalive, false)
        mosquitto_property_read_byte(list, MQTT_PROP_RETAIN_AVAILABLE.code, &retains, false)
        mosquitto_property_read_byte(list, MQTT_PROP_MAXIMUM_QOS.code, &maximumQoS, false)
        mosquitto_property_read_byte(list, MQTT_PROP_SUBSCRIPTION_ID_AVAILABLE.code, &hasIdentifiers, false)
        return BrokerTerms(
            window: Int(window), keepalive: keepalive > 0 ? Int(keepalive) : nil, retains: retains != 0,
            maximumQoS: Int(maximumQoS), hasSubscriptionIDs: hasIdentifiers != 0,
            largestPacket: largestPacket > 0 ? Int(largestPacket) : nil,
            sessionExpiry: sessionExpiry < .max ? Int(sessionExpiry) : nil)
    }

    private static func take(_ text: UnsafeMutablePointer<CChar>?) -> String {
        defer { free(text) }
        return text.map { String(cString: $0) } ?? ""
    }
}

extension mqtt5_property {
    var code: Int32 { Int32(rawValue) }
}
